/* engine SCRIPT SEED ROUNDS: runs the script's main(seed, rounds), and prints what it returns. */
#include <stdio.h>

#include "duktape.h"

int main(int argc, char **argv)
{
    static char source[1 << 16];
    FILE *const script = argc == 4 ? fopen(argv[1], "r") : NULL;
    if (!script) {
        fputs("usage: engine SCRIPT SEED ROUNDS\n", stderr);
        return 1;
    }
    const size_t size = fread(source, 1, sizeof(source), script);
    fclose(script);

    duk_context *const context = duk_create_heap_default();
    duk_eval_lstring_noresult(context, source, size);
    duk_get_global_string(context, "main");
    duk_push_string(context, argv[2]);
    duk_push_string(context, argv[3]);
    const int failed = duk_pcall(context, 2) != 0;
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed;
}

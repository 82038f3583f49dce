/* Runs a JavaScript file with duktape, and prints the result. */
#include <duktape.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static char script[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    duk_context *engine = duk_create_heap_default();
    if (!file || !engine)
        return 2;
    const int failed = duk_peval_lstring(engine, script, fread(script, 1, sizeof script, file));
    puts(duk_safe_to_string(engine, -1));
    duk_destroy_heap(engine);
    return failed != 0;
}

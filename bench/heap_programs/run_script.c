/* Runs the JavaScript program in its argument with duktape, and prints the result. */
#include <duktape.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    duk_context *engine = duk_create_heap_default();
    if (argc != 2 || !engine)
        return 2;
    const int failed = duk_peval_string(engine, argv[1]);
    puts(duk_safe_to_string(engine, -1));
    duk_destroy_heap(engine);
    return failed != 0;
}

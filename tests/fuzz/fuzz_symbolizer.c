/*
 * Symbolizes the code of an ELF file, with its DWARF package if it has one. The input is the size
 * of the file as a u32, the file, and the package.
 */
#include "base/cursor.h"
#include "fuzz.h"
#include "object/symbol_table.h"
#include "object/symbolizer.h"

#include <stdio.h>
#include <unistd.h>

enum {
    ADDRESS_LIMIT = 4096
};

static void write_file(const char *path, struct span contents)
{
    FILE *const file = fopen(path, "w");
    if (!file || fwrite(contents.data, 1, contents.size, file) != contents.size || fclose(file))
        abort();
}

/* Reads the strings, so that a sanitizer sees one that is gone or has no end. */
static void touch(const char *text)
{
    static volatile size_t length;
    length += strlen(text ?: "");
}

static struct error *symbolize(const char *path)
{
    AUTO(symbolizer) symbolizer = {0};
    AUTO(symbol_table) symbols = {0};
    AUTO_FREE struct source_frames frames = {0};
    AUTO(object_file) file = {0};
    TRY(object_file_open(&file, path));
    TRY(symbol_table_read(&symbols, &file));
    const struct code_segment code =
        file.code.count ? file.code.items[0] : (struct code_segment){0};
    TRY(symbolizer_open(&symbolizer, &file, &(struct debug_search){0}));
    for (uint64_t i = 0; i < MIN(code.size, ADDRESS_LIMIT); i++) {
        touch(symbol_table_find(&symbols, code.address + i));
        TRY(symbolizer_find(&symbolizer, code.address + i, &frames));
        vector_for_each(frame, &frames) {
            touch(frame->function);
            touch(frame->file.name);
        }
    }
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_of((struct span){(const char *)data, size});
    const struct span binary = cursor_take(&in, cursor_u32(&in));
    if (in.needed)
        return 0;
    char binary_path[32], package_path[40];
    (void)snprintf(binary_path, sizeof(binary_path), "binary-%d", getpid());
    (void)snprintf(package_path, sizeof(package_path), "%s.dwp", binary_path);
    write_file(binary_path, binary);
    if (cursor_left(&in))
        write_file(package_path, cursor_take(&in, cursor_left(&in)));
    error_free(symbolize(binary_path));
    unlink(binary_path);
    unlink(package_path);
    return 0;
}

/* Runs a DWARF line program, and looks up the address of each row. */
#include "object/line_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span bytes = {(const char *)data, size};
    AUTO(line_table) table = {0};
    error_free(line_table_read(&table, &(struct line_sections){bytes, bytes, bytes, false}, 0));
    vector_for_each(row, &table.rows) {
        const struct line_row *const found = line_table_find(&table, row->address);
        const char *const name = found ? line_table_file(&table, found->file).name : NULL;
        if ((found && found->address > row->address) || (name && strlen(name) > size))
            abort();
    }
    return 0;
}

#include "count/report/order.h"

#include "common/symbols.h"

static void print_symbol(struct span name, struct buffer *out)
{
    const struct qualified_name parts = symbol_split_name(name);
    if (parts.file.size) {
        buffer_text(out, "# ");
        buffer_span(out, parts.file);
        buffer_char(out, '\n');
    }
    buffer_span(out, parts.symbol);
    buffer_char(out, '\n');
}

void order_report(const struct function_order *order, bool was_tested, struct buffer *out)
{
    buffer_printf(out, "# Ordered %zu functions\n", order->names.count);
    /* In single precision, so that the figure compares equal to LLVM's for the same order. */
    if (was_tested)
        buffer_printf(out, "# Total area under the page fault curve: %e\n",
                      (double)(float)order->test_area);
    buffer_text(out, "# Warning: Mach-O symbols may need a leading \"_\" before these names suit "
                     "-order_file.\n");
    vector_for_each(name, &order->names)
        print_symbol(*name, out);
}

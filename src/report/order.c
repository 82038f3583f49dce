#include "report/order.h"

/*
 * A static function's name in a profile is FILE;SYMBOL, or FILE:SYMBOL up to clang 17. The colons
 * of an Objective-C method, such as -[View draw:], separate nothing.
 */
static void print_symbol(struct span name, struct buffer *out)
{
    const char *separator = memrchr(name.data, ';', name.size);
    if (!separator && !span_contains(name, SPAN("[")))
        separator = memrchr(name.data, ':', name.size);
    if (separator) {
        const size_t file_size = (size_t)(separator - name.data);
        buffer_text(out, "# ");
        buffer_span(out, span_slice(name, 0, file_size));
        buffer_char(out, '\n');
        name = span_from(name, file_size + 1);
    }
    buffer_span(out, name);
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

#include "count/ops/order.h"

#include "base/folder.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "count/codec/profile_read.h"
#include "count/report/order.h"
#include "output/terminal.h"

#include <inttypes.h>

struct order_options {
    const char *output;
    uint64_t test_count;
};

static const struct option order_option_table[] = {
    {"output", "o",
     OPTION_STRING(struct order_options, output, "FILE", "Write to FILE, not standard output")},
    {"num-test-traces", NULL,
     OPTION_NUMBER(struct order_options, test_count, "N",
                   "Keep the last N traces aside, and measure the order's page faults on them")},
    {0},
};

static struct error *check_traces(const struct profile *profile, const char *path,
                                  uint64_t test_count)
{
    const size_t count = profile->traces.kept.count;
    if (test_count && test_count >= count)
        return error_new(ERROR_USAGE,
                         "--num-test-traces must be smaller than the total number of traces: it is "
                         "%" PRIu64 ", and %s has %zu",
                         test_count, path, count);
    if (!count)
        warning(&console_warnings,
                "%s has no traces: build with -fprofile-generate -mllvm "
                "-pgo-temporal-instrumentation",
                path);
    return NULL;
}

static struct error *write_order(const char *path, const struct order_options *options)
{
    AUTO(profile) profile = {0};
    AUTO(function_order) order = {0};
    AUTO(buffer) out = {0};
    AUTO(file) file = {0};
    TRY(profile_load(&file, path, (struct raw_reading){0}, &profile));
    TRY(check_traces(&profile, path, options->test_count));
    TRY(function_order_compute(&order, &profile, options->test_count));
    if (order.nameless_count)
        warning(&console_warnings, "%s: left out %zu traced function%s with no name in the profile",
                path, order.nameless_count, plural(order.nameless_count));
    order_report(&order, options->test_count > 0, &out);
    return terminal_write_plain(options->output, &out);
}

static struct error *run(int argc, char **argv)
{
    struct order_options options = {.output = "-"};
    struct option_group group = {"Options", order_option_table, &options, 0};
    const struct command_line line = {
        .usage = "order [OPTIONS] PROFILE",
        .description = "Orders the functions in a profile's temporal traces so that the program\n"
                       "starts with few page faults. Give the result to lld's "
                       "--symbol-ordering-file.",
        .groups = &group,
        .group_count = 1,
    };
    AUTO_FREE struct string_list operands = {0};
    TRY(command_line_parse(&line, argc, argv, &operands));
    if (operands.count != 1)
        return error_note(error_new(ERROR_USAGE, "order takes one profile"),
                          "'profmill merge' gathers the traces of several");
    TRY(check_spares_input(options.output, operands.items[0]));
    return write_order(operands.items[0], &options);
}

int order_command(int argc, char **argv)
{
    return console_finish(run(argc, argv));
}

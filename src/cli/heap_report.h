/* The options of a report, which `heap report`, `heap run` and `heap snapshot` share. */
#pragma once

#include "cli/debug_options.h"
#include "jobs/heap/report.h"

enum {
    HEAP_REPORT_GROUP_COUNT = 5
};

struct heap_report_arguments {
    struct option_group groups[HEAP_REPORT_GROUP_COUNT + 1]; /* the last is for the command's own */
    struct string_list operands, binaries, bases, budgets, processes;
    struct debug_options debug;
    uint64_t top;
    struct heap_report_request request;
};

/* Sets the defaults and the option groups in zeroed `arguments`. */
void heap_report_arguments_init(struct heap_report_arguments *arguments);

/* After parsing, refuses options that would have no effect and completes the request. */
MUST_CHECK struct error *heap_report_arguments_apply(struct heap_report_arguments *arguments);

void heap_report_arguments_destroy(struct heap_report_arguments *arguments);

int heap_report_command(int argc, char **argv);
int heap_run_command(int argc, char **argv);
int heap_snapshot_command(int argc, char **argv);

#include "cli/help.h"

#include "cli/console.h"
#include "cli/merge_counts.h"
#include "format/release.h"

#include <stdio.h>

enum {
    HELP_COLUMN = 32,
    PAGE_WIDTH = 80,
    USUAL_RELEASE = 22, /* whose tools we follow */
};

bool is_help_option(struct span name)
{
    return span_equal(name, SPAN("h")) || span_equal(name, SPAN("help")) ||
           span_equal(name, SPAN("help-hidden")) || span_equal(name, SPAN("help-list")) ||
           span_equal(name, SPAN("help-list-hidden"));
}

/* Continues a line that has `column` characters so far. */
static void print_wrapped(const char *text, int column)
{
    bool starts_line = true;
    for (struct span rest = span_of(text), word; rest.size; starts_line = false) {
        span_cut(&rest, ' ', &word);
        if (starts_line ? column + 2 > HELP_COLUMN : column + 1 + (int)word.size > PAGE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", SPAN_ARGS(word));
    }
    putchar('\n');
}

static void print_option(const struct option *option)
{
    int column = printf("  ");
    if (option->alias)
        column += printf("%s%s, ", option->alias[1] ? "--" : "-", option->alias);
    column += printf("--%s", option->name);
    if (option->value_name)
        column += printf("=%s", option->value_name);
    print_wrapped(option->help, column);
}

static void print_help(const struct command_line *line)
{
    printf("Usage: profmill %s\n\n%s\n", line->usage, line->description);
    for (size_t i = 0; i < line->group_count; i++) {
        if (line->groups[i].title)
            printf("\n%s:\n", line->groups[i].title);
        for (const struct option *option = line->groups[i].options; option->name; option++)
            if (option->type != OPTION_TYPE_REFUSED)
                print_option(option);
    }
}

/* Scripts take the first number for the release, and some compare it with their compiler's. */
static struct error *print_llvm_version(void)
{
    const struct release *release;
    TRY(chosen_release(NULL, &release));
    printf("LLVM version %u.0.0 compatible\n", release ? release->llvm : USUAL_RELEASE);
    return NULL;
}

int print_version(void)
{
    struct error *const error = console_has_llvm_style() ? print_llvm_version() : NULL;
    if (error)
        return console_finish(error);
    printf("profmill %s\nReads the profiles of LLVM up to %d, and writes them for LLVM %d to %d.\n",
           PROFMILL_VERSION, RELEASE_LAST, RELEASE_FIRST_WRITTEN, RELEASE_LAST);
    return EXIT_SUCCESS;
}

void exit_if_information_option(struct span name, const struct command_line *line)
{
    int status = EXIT_SUCCESS;
    if (is_help_option(name))
        print_help(line);
    else if (span_equal(name, SPAN("version")))
        status = print_version();
    else
        return;
    exit(fflush(stdout) == 0 ? status : EXIT_FAILURE);
}

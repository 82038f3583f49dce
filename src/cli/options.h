/*
 * Command lines in LLVM's syntax: one dash or two, "=" or a space before a value, -flag=false,
 * @file, options and operands in any order, "--", and no abbreviations. Beyond LLVM, a number may
 * be joined to a one-letter name: -n5.
 *
 * A table of options fills a struct, which the caller has set to the defaults. A command lists the
 * tables that it takes as groups, so that commands can share them and --help can print them.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdint.h>

/* The strings live as long as the process. */
struct string_list VECTOR_OF(const char *);

enum option_type {
    OPTION_TYPE_FLAG,    /* bool */
    OPTION_TYPE_STRING,  /* const char *; the last one given counts */
    OPTION_TYPE_LIST,    /* struct string_list; may be repeated */
    OPTION_TYPE_NUMBER,  /* uint64_t */
    OPTION_TYPE_REAL,    /* double */
    OPTION_TYPE_CHOICE,  /* an enum, set to the index of the word in `value_name`: "any|all|warn" */
    OPTION_TYPE_SELECT,  /* an enum, set to `selects`; options on one field exclude each other */
    OPTION_TYPE_REFUSED, /* an error, with `help` as the reason; not shown by --help */
};

struct option {
    const char *name;       /* without dashes; NULL ends a table */
    const char *alias;      /* or NULL */
    const char *value_name; /* for --help */
    const char *help;
    enum option_type type;
    unsigned selects;
    size_t offset;
    bool empty_is_none; /* as in LLVM, where scripts pass an empty value for "not given" */
};

/* Table rows, each with its type's field checked: {"output", "o", OPTION_STRING(...), "help"}. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define OPTION_FIELD(kind, c_type, owner, field) \
    .type = OPTION_TYPE_##kind,                  \
    .offset = _Generic(((owner *)0)->field, c_type: offsetof(owner, field))
/* NOLINTEND(bugprone-macro-parentheses) */
#define OPTION_FLAG(owner, field, text) OPTION_FIELD(FLAG, bool, owner, field), .help = (text)
#define OPTION_VALUE(kind, c_type, owner, field, value, text) \
    OPTION_FIELD(kind, c_type, owner, field), .value_name = (value), .help = (text)
#define OPTION_STRING(...) OPTION_VALUE(STRING, const char *, __VA_ARGS__)
#define OPTION_LIST(...) OPTION_VALUE(LIST, struct string_list, __VA_ARGS__)
#define OPTION_NUMBER(...) OPTION_VALUE(NUMBER, uint64_t, __VA_ARGS__)
#define OPTION_REAL(...) OPTION_VALUE(REAL, double, __VA_ARGS__)
#define OPTION_CHOICE(...) OPTION_VALUE(CHOICE, unsigned, __VA_ARGS__)
#define OPTION_SELECT(owner, field, constant, text) \
    OPTION_FIELD(SELECT, unsigned, owner, field), .selects = (constant), .help = (text)
#define OPTION_EMPTY_IS_NONE .empty_is_none = true
#define OPTION_REFUSED(reason) .type = OPTION_TYPE_REFUSED, .help = (reason)

struct option_group {
    const char *title; /* the heading in --help */
    const struct option *options;
    void *values;   /* the struct that the table describes */
    uint64_t given; /* set by parsing: bit N for row N */
};

struct command_line {
    const char *usage;       /* what follows the program's name: "merge [OPTIONS] FILES..." */
    const char *description; /* printed as it is, without a final newline */
    struct option_group *groups;
    size_t group_count;
    bool operands_end_options; /* for a command that runs another */
};

/*
 * Parses the arguments after argv[0], the command's own name, and appends the operands. On --help
 * or --version it prints and exits.
 */
MUST_CHECK struct error *command_line_parse(const struct command_line *line, int argc, char **argv,
                                            struct string_list *operands);

bool option_was_given(const struct option_group *group, const char *name);

/*
 * No option is ignored in silence: call this for each group that the chosen mode does not read. If
 * any of its options was given, the error reads "--NAME <reason>". In LLVM's style that is a
 * warning, and the call succeeds.
 */
MUST_CHECK struct error *option_group_refuse(const struct option_group *group, const char *reason);

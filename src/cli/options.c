#include "cli/options.h"

#include "base/number.h"
#include "base/span.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/response_file.h"

#include <ctype.h>
#include <math.h>

struct parser {
    const struct command_line *line;
    struct string_list arguments;
    size_t next;
};

static uint64_t row_bit(const struct option_group *group, const struct option *option)
{
    return UINT64_C(1) << (option - group->options);
}

static const struct option *find_in_group(const struct option_group *group, struct span name)
{
    for (const struct option *option = group->options; option->name; option++)
        if (span_equal(name, span_of(option->name)) ||
            (option->alias && span_equal(name, span_of(option->alias))))
            return option;
    return NULL;
}

static struct error *bad_value(const struct option *option, const char *value, const char *expected)
{
    return error_new(ERROR_USAGE, "--%s takes %s, not '%s'", option->name, expected, value);
}

static struct error *set_flag(const struct option *option, const char *value, bool *flag)
{
    const struct span word = span_of(value && *value ? value : "true");
    *flag = span_equal_ignoring_case(word, "true") || span_equal(word, SPAN("1"));
    if (*flag || span_equal_ignoring_case(word, "false") || span_equal(word, SPAN("0")))
        return NULL;
    return bad_value(option, word.data, "true or false");
}

static struct error *set_number(const struct option *option, const char *value, uint64_t *number)
{
    if (span_to_u64(span_trim(span_of(value)), 0, number))
        return NULL;
    return bad_value(option, value, "a whole number");
}

static struct error *set_real(const struct option *option, const char *value, double *real)
{
    char *end;
    *real = strtod(value, &end);
    return end == value || *end || !isfinite(*real) ? bad_value(option, value, "a number") : NULL;
}

static struct error *set_choice(const struct option *option, const char *value, unsigned *choice)
{
    struct span words = span_of(option->value_name);
    for (*choice = 0; words.size; ++*choice) {
        struct span word;
        span_cut(&words, '|', &word);
        if (span_equal_ignoring_case(word, value))
            return NULL;
    }
    return bad_value(option, value, option->value_name);
}

/* LLVM takes the last of two options that exclude each other. */
static struct error *refuse_or_override(const struct option *earlier, const struct option *later)
{
    if (!console_has_llvm_style())
        return error_new(ERROR_USAGE, "--%s and --%s exclude each other", earlier->name,
                         later->name);
    warning(&console_warnings, "--%s gives way to the later --%s", earlier->name, later->name);
    return NULL;
}

static struct error *set_selection(const struct option_group *group, const struct option *option,
                                   const char *value, unsigned *selection)
{
    if (value)
        return bad_value(option, value, "no value");
    for (const struct option *other = group->options; other->name; other++)
        if ((group->given & row_bit(group, other)) && other->type == OPTION_TYPE_SELECT &&
            other->offset == option->offset && other->selects != option->selects)
            TRY(refuse_or_override(other, option));
    *selection = option->selects;
    return NULL;
}

static struct error *set_value(const struct option *option, const char *value, void *field)
{
    switch (option->type) {
    case OPTION_TYPE_STRING:
        *(const char **)field = value;
        return NULL;
    case OPTION_TYPE_LIST:
        TRY_ALLOC(vector_push((struct string_list *)field, value));
        return NULL;
    case OPTION_TYPE_NUMBER:
        return set_number(option, value, field);
    case OPTION_TYPE_REAL:
        return set_real(option, value, field);
    default:
        return set_choice(option, value, field);
    }
}

static struct error *give_value(struct option_group *group, const struct option *option,
                                const char *value, void *field)
{
    if (*value || !option->empty_is_none) {
        group->given |= row_bit(group, option);
        return set_value(option, value, field);
    }
    if (option->type == OPTION_TYPE_STRING) { /* the last one counts */
        group->given &= ~row_bit(group, option);
        *(const char **)field = NULL;
    }
    return NULL;
}

/* `value` is what followed "=", or NULL. */
static struct error *apply(struct parser *parser, struct option_group *group,
                           const struct option *option, const char *value)
{
    if (option->type == OPTION_TYPE_REFUSED)
        return error_new(ERROR_USAGE, "--%s is not supported: %s", option->name, option->help);
    void *const field = (char *)group->values + option->offset;
    if (option->type == OPTION_TYPE_FLAG || option->type == OPTION_TYPE_SELECT) {
        group->given |= row_bit(group, option);
        return option->type == OPTION_TYPE_FLAG ? set_flag(option, value, field)
                                                : set_selection(group, option, value, field);
    }
    if (!value && parser->next == parser->arguments.count)
        return error_new(ERROR_USAGE, "--%s needs a value: %s", option->name, option->value_name);
    return give_value(group, option, value ?: parser->arguments.items[parser->next++], field);
}

/* For -n5 or -j4. Other values cannot be joined so: -output would be -o utput. */
static const struct option *find_joined_number(const struct option_group *group, struct span name)
{
    if (name.size < 2 || !isdigit((unsigned char)name.data[1]))
        return NULL;
    const struct option *const option = find_in_group(group, span_slice(name, 0, 1));
    return option && option->type == OPTION_TYPE_NUMBER ? option : NULL;
}

/* Each of LLVM's commands accepts these, though one at most has a use for them. */
static bool skip_global_option(struct parser *parser, struct span name, bool has_value)
{
    static const struct {
        const char *name;
        bool takes_value;
    } options[] = {
        {"correlate", true},
        {"debug-file-directory", true},
        {"enable-name-compression", false},
        {"extbinary-write-vtable-type-prof", false},
        {"generate-merged-base-profiles", false},
        {"profile-isfs", false},
        {"write-prev-version", false},
    };
    for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
        if (!span_equal(name, span_of(options[i].name)))
            continue;
        if (options[i].takes_value && !has_value && parser->next < parser->arguments.count)
            parser->next++;
        warning(&console_warnings, "--%s has no effect here, and is ignored", options[i].name);
        return true;
    }
    return false;
}

static struct error *parse_option(struct parser *parser, const char *argument)
{
    struct span value = span_of(argument + (argument[1] == '-' ? 2 : 1));
    struct span name;
    const bool has_value = span_cut(&value, '=', &name);
    for (size_t i = 0; i < parser->line->group_count; i++) {
        struct option_group *const group = &parser->line->groups[i];
        const struct option *const option = find_in_group(group, name);
        if (option)
            return apply(parser, group, option, has_value ? value.data : NULL);
        const struct option *const joined = find_joined_number(group, name);
        if (joined)
            return apply(parser, group, joined, name.data + 1);
    }
    exit_if_information_option(name, parser->line);
    if (console_has_llvm_style() && skip_global_option(parser, name, has_value))
        return NULL;
    return error_note(error_new(ERROR_USAGE, "unknown option '%s'", argument),
                      "--help lists the options");
}

static struct error *parse_arguments(struct parser *parser, struct string_list *operands)
{
    bool options_ended = false;
    while (parser->next < parser->arguments.count) {
        const char *const argument = parser->arguments.items[parser->next++];
        if (options_ended || argument[0] != '-' || argument[1] == '\0') {
            TRY_ALLOC(vector_push(operands, argument));
            options_ended |= parser->line->operands_end_options;
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else {
            TRY(parse_option(parser, argument));
        }
    }
    return NULL;
}

/* The @files of a command that we run are its own business. */
static struct error *gather_arguments(struct parser *parser, int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (parser->line->operands_end_options)
            TRY_ALLOC(vector_push(&parser->arguments, argv[i]));
        else
            TRY(response_file_expand(argv[i], &parser->arguments));
    }
    return NULL;
}

struct error *command_line_parse(const struct command_line *line, int argc, char **argv,
                                 struct string_list *operands)
{
    struct parser parser = {.line = line};
    struct error *error = gather_arguments(&parser, argc, argv);
    if (!error)
        error = parse_arguments(&parser, operands);
    vector_destroy(&parser.arguments);
    return error;
}

bool option_was_given(const struct option_group *group, const char *name)
{
    const struct option *const option = find_in_group(group, span_of(name));
    return option && (group->given & row_bit(group, option));
}

struct error *option_group_refuse(const struct option_group *group, const char *reason)
{
    for (const struct option *option = group->options; option->name; option++) {
        if (!(group->given & row_bit(group, option)))
            continue;
        /* -flag=false asks for nothing. */
        if (option->type != OPTION_TYPE_FLAG || *((const char *)group->values + option->offset))
            TRY(console_refuse_or_ignore(error_new(ERROR_USAGE, "--%s %s", option->name, reason)));
    }
    return NULL;
}

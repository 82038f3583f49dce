/* The parser of option strings. It can run before libc is initialized. */
#include "common/options.h"

#include "common/text.h"

#include <signal.h>
#include <string.h>

struct word {
    const char *start;
    size_t length;
};

static const char separators[] = ":, \t\r\n";

/* `lower` is in lower case; the word may be in any. The locale has no say. */
static bool word_is(struct word word, const char *lower)
{
    for (size_t i = 0; i < word.length; i++) {
        const char c = word.start[i];
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != lower[i])
            return false;
    }
    return lower[word.length] == '\0';
}

static bool parse_flag(struct word word, bool *flag)
{
    static const char spellings[][6] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        if (word_is(word, spellings[i])) {
            *flag = i % 2;
            return true;
        }
    }
    return false;
}

static bool parse_number(struct word word, uint64_t *number)
{
    uint64_t value = 0;
    for (size_t i = 0; i < word.length; i++) {
        const unsigned digit = (unsigned)(word.start[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(value, 10U, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    if (word.length > 0)
        *number = value;
    return word.length > 0;
}

static bool parse_signal(struct word word, int *signal_number)
{
    static const char names[][6] = {
        [SIGHUP] = "hup",   [SIGINT] = "int",   [SIGQUIT] = "quit",   [SIGUSR1] = "usr1",
        [SIGUSR2] = "usr2", [SIGALRM] = "alrm", [SIGTERM] = "term",   [SIGURG] = "urg",
        [SIGPROF] = "prof", [SIGPWR] = "pwr",   [SIGWINCH] = "winch",
    };
    uint64_t number = NSIG;
    if (word.length > 3 && word_is((struct word){word.start, 3}, "sig"))
        word = (struct word){word.start + 3, word.length - 3};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (word.length > 0 && word_is(word, names[i]))
            number = i;
    parse_number(word, &number);
    if (number < NSIG)
        *signal_number = (int)number;
    return number < NSIG;
}

static bool parse_string(struct word word, char *string, size_t capacity)
{
    if (word.length >= capacity)
        return false;
    memcpy(string, word.start, word.length);
    string[word.length] = '\0';
    return true;
}

/* Returns NULL, or what is wrong. */
static const char *store(const struct pmrt_option *row, struct word name, struct word value)
{
    while (row->name && !word_is(name, row->name))
        row++;
    if (!row->name)
        return "unknown option";
    switch (row->type) {
    case PMRT_OPTION_FLAG:
        return parse_flag(value, row->value) ? NULL : "the value must be 0 or 1";
    case PMRT_OPTION_NUMBER:
        return parse_number(value, row->value) ? NULL : "the value must be a whole number";
    case PMRT_OPTION_SIGNAL:
        return parse_signal(value, row->value) ? NULL : "the value must be a signal, such as USR1";
    case PMRT_OPTION_STRING:
        return parse_string(value, row->value, row->capacity) ? NULL : "the value is too long";
    }
    return NULL;
}

static struct word take_until(const char **cursor, const char *stops)
{
    const struct word word = {*cursor, strcspn(*cursor, stops)};
    *cursor += word.length;
    return word;
}

static struct word take_value(const char **cursor)
{
    const char *equals = *cursor + strspn(*cursor, " \t");
    if (*equals != '=')
        return (struct word){*cursor, 0};
    *cursor = equals + 1;
    if (equals[-1] == ' ') /* "a = 1", whereas "a= b=1" leaves a empty */
        *cursor += strspn(*cursor, " \t");

    const char quote[] = {**cursor, '\0'};
    if (*quote != '"' && *quote != '\'')
        return take_until(cursor, separators);
    ++*cursor;
    const struct word value = take_until(cursor, quote);
    *cursor += **cursor != '\0';
    return value;
}

void pmrt_parse_options(const char *source, const char *text, const struct pmrt_option *table)
{
    while (text && *(text += strspn(text, separators))) {
        const struct word name = take_until(&text, "=:, \t\r\n");
        const char *problem = store(table, name, take_value(&text));
        if (problem && source)
            pmrt_message(source, "warning: ignoring '%.*s': %s", (int)(text - name.start),
                         name.start, problem);
    }
}

struct pmrt_options pmrt_read_options(const char *text)
{
    static bool has_read;
    struct pmrt_options options = {0};
    const struct pmrt_option table[] = {
        {"write_on_signal", PMRT_OPTION_FLAG, &options.write_on_signal, 0},
        {"heap_dump_signal", PMRT_OPTION_SIGNAL, &options.heap_dump_signal, 0},
        {"heap_dump_interval", PMRT_OPTION_NUMBER, &options.heap_dump_interval, 0},
        {0},
    };
    pmrt_parse_options(has_read ? NULL : PMRT_OPTIONS_VARIABLE, text, table);
    has_read = true;
    return options;
}

#include "jobs/wrap/call.h"

#include "base/file.h"
#include "base/lines.h"
#include "base/words.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEPTH_LIMIT = 16
};

bool word_fits(const char *word, const char *pattern)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static struct error *push_copy(struct compiler_call *call, struct word_list *list, struct span word)
{
    const char *const copy = arena_copy_span(&call->memory, word).data;
    TRY_ALLOC(copy && vector_push(list, copy));
    return NULL;
}

/* For rustc each line is a word, and quotes mean nothing. */
static struct error *split_file(struct compiler_call *call, struct span text,
                                struct word_list *words)
{
    struct lines lines;
    struct error *const not_text = lines_open(&lines, text);
    if (not_text) {
        error_free(not_text);
        return NULL;
    }
    if (call->rustc) {
        for (struct span line; lines_next(&lines, &line);)
            TRY(push_copy(call, words, line));
        return NULL;
    }
    for (text = span_trim(lines.rest); text.size; text = span_trim(text)) {
        AUTO(buffer) word = {0};
        word_take(&text, &word);
        TRY(buffer_check(&word));
        TRY(push_copy(call, words, buffer_contents(&word)));
    }
    return NULL;
}

/* Makes `*word` an @file with these contents, which lasts through exec. */
static struct error *replace_file(struct compiler_call *call, const char **word,
                                  struct span contents)
{
    const int copy = memfd_create("arguments", 0);
    if (copy < 0 || write(copy, contents.data, contents.size) != (ssize_t)contents.size)
        return error_system(errno, "cannot keep a copy of %s", *word);
    char name[32];
    snprintf(name, sizeof(name), "@/proc/self/fd/%d", copy);
    TRY_ALLOC(*word = arena_copy_span(&call->memory, span_of(name)).data);
    return NULL;
}

static struct error *replace_file_with_words(struct compiler_call *call, const char **word,
                                             const struct word_list *words)
{
    AUTO(buffer) text = {0};
    vector_for_each(each, words) {
        for (const char *c = *each; *c; c++)
            buffer_printf(&text, "\\%c", *c);
        buffer_char(&text, '\n');
    }
    TRY(buffer_check(&text));
    return replace_file(call, word, buffer_contents(&text));
}

static bool load_arguments(const char *path, struct file *file, bool *is_pipe)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *is_pipe = !S_ISREG(status.st_mode);
    struct error *const error = file_load(file, path);
    const bool loaded = !error;
    error_free(error);
    return loaded;
}

static struct error *expand(struct compiler_call *call, const char **word, unsigned depth)
{
    AUTO(file) file = {0};
    bool is_pipe = false;
    const unsigned depth_limit = call->rustc ? 1 : DEPTH_LIMIT;
    if (**word != '@' || depth == depth_limit || !load_arguments(*word + 1, &file, &is_pipe)) {
        TRY_ALLOC(vector_push(&call->expanded, *word));
        return NULL;
    }
    AUTO_FREE struct word_list inner = {0};
    TRY(split_file(call, file.contents, &inner));
    bool names_pipe = false;
    vector_for_each(each, &inner) {
        const char *const before = *each;
        TRY(expand(call, each, depth + 1));
        names_pipe |= *each != before;
    }
    if (names_pipe)
        return replace_file_with_words(call, word, &inner);
    return is_pipe ? replace_file(call, word, file.contents) : NULL;
}

struct error *call_open(struct compiler_call *call, const char *const *argv)
{
    /* Cargo puts a workspace's own wrapper between us and rustc. */
    for (size_t i = 0; i < 2 && argv[i] && !call->rustc; i++)
        if (word_fits(basename(argv[i]), "@(rustc|rustc-[0-9]*|clippy-driver)"))
            call->rustc = argv[i];
    for (; *argv; argv++) {
        const char *word = *argv;
        TRY(expand(call, &word, 0));
        TRY_ALLOC(vector_push(&call->words, word));
    }
    return NULL;
}

/* Options go at the end, or before a "--". */
static struct error *insert_option(struct word_list *list, const char *option)
{
    size_t at = 1;
    while (at < list->count && strcmp(list->items[at], "--") != 0)
        at++;
    TRY_ALLOC(vector_push(list, NULL));
    for (size_t i = list->count - 1; i > at; i--)
        list->items[i] = list->items[i - 1];
    list->items[at] = option;
    return NULL;
}

struct error *call_add(struct compiler_call *call, const char *const *options)
{
    for (; options && *options; options++) {
        const char *const copy = arena_copy_span(&call->memory, span_of(*options)).data;
        TRY_ALLOC(copy);
        TRY(insert_option(&call->words, copy));
        TRY(insert_option(&call->expanded, copy));
    }
    return NULL;
}

struct error *call_command(const struct compiler_call *call, const char *const *more,
                           struct word_list *argv)
{
    vector_for_each(word, &call->words)
        TRY_ALLOC(vector_push(argv, *word));
    for (; more && *more; more++)
        TRY(insert_option(argv, *more));
    TRY_ALLOC(vector_push(argv, NULL));
    return NULL;
}

const char *call_find(const struct compiler_call *call, const char *pattern)
{
    const char *found = NULL;
    for (size_t i = 1; i < call->expanded.count; i++) {
        const char *const word = call->expanded.items[i];
        if (word_fits(word, pattern))
            found = word;
        i += word_fits(word, "@(-X*|-mllvm)");
    }
    return found;
}

bool call_is_on(const struct compiler_call *call, const char *pattern)
{
    const char *const last = call_find(call, pattern);
    return last && !word_fits(last, "-fno-*");
}

const char *call_value_at(const struct compiler_call *call, size_t i, const char *option)
{
    if (!span_starts_with(span_of(call->expanded.items[i]), span_of(option)))
        return NULL;
    const char *const rest = call->expanded.items[i] + strlen(option);
    if (*rest == '\0')
        return i + 1 < call->expanded.count ? call->expanded.items[i + 1] : NULL;
    if (option[1] != '-')
        return rest;
    return *rest == '=' ? rest + 1 : NULL;
}

const char *call_value(const struct compiler_call *call, const char *option)
{
    const char *value = NULL;
    for (size_t i = 1; i < call->expanded.count; i++) {
        value = call_value_at(call, i, option) ?: value;
        i += word_fits(call->expanded.items[i], "@(-X*|-mllvm)");
    }
    return value;
}

void compiler_call_destroy(struct compiler_call *call)
{
    vector_destroy(&call->words);
    vector_destroy(&call->expanded);
    arena_destroy(&call->memory);
}

#include "profile/name.h"

#include "common/files.h"
#include "common/kernel.h"
#include "profile/counters.h"
#include "profile/output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#define DEFAULT_NAME "default.profraw"

struct specifier {
    char letter;     /* 0 at the end of the pattern */
    unsigned number; /* for %Nm */
    const char *after;
};

static struct specifier read_specifier(const char *percent)
{
    const char *at = percent + 1;
    unsigned number = 0;
    for (; *at >= '0' && *at <= '9' && number < UINT_MAX / 10 - 1; at++)
        number = number * 10 + (unsigned)(*at - '0');
    if (*at == 'm')
        return (struct specifier){'m', number ? number : 1, at + 1};
    return (struct specifier){percent[1], 0, percent + (percent[1] ? 2 : 1)};
}

/* Returns NULL, or what is wrong. */
static const char *take_note(struct name *name, struct specifier specifier)
{
    name->has_specifiers |= specifier.letter && strchr("phtbmc", specifier.letter);
    name->per_process |= specifier.letter == 'p';
    name->continuous |= specifier.letter == 'c';
    if (specifier.letter == 'm' && name->pool_files)
        return "%m may stand in it only once";
    if (specifier.letter == 'm')
        name->pool_files = specifier.number;
    if (specifier.letter == 't' && !(name->temporary = getenv("TMPDIR")))
        return "it has %t, but TMPDIR is not set";
    if (specifier.letter == 'b' && pmrt_own_build_id().size == 0)
        return "it has %b, but the program was linked without --build-id";
    return NULL;
}

static const char *parse(struct name *name, const char *pattern)
{
    memset(name, 0, offsetof(struct name, folder_length));
    if (strlen(pattern) >= PATH_MAX)
        return "it is too long";
    const char *problem = NULL;
    for (const char *at = pattern; !problem && (at = strchr(at, '%'));) {
        const struct specifier specifier = read_specifier(at);
        problem = take_note(name, specifier);
        at = specifier.after;
    }
    return problem;
}

void pmrt_name_set(struct name *name, const char *pattern, enum name_source source)
{
    const char *problem = pattern && *pattern ? parse(name, pattern) : NULL;
    if (problem)
        report_warning("Writing to " DEFAULT_NAME " instead of \"%.200s\": %s", pattern, problem);
    if (problem || !pattern || !*pattern)
        parse(name, pattern = DEFAULT_NAME);
    name->source = source;
    name->file_per_run = pmrt_own_version() & VARIANT_TEMPORAL; /* traces cannot be added up */
    const bool has_folder = pattern[0] != '/' && pmrt_absolute_path("", name->text, PATH_MAX) == 0;
    name->folder_length = has_folder ? strlen(name->text) : 0;
    memcpy(name->text + name->folder_length, pattern, strlen(pattern) + 1);
}

/* A reset or a fork starts a new run. */
static uint64_t run_number(void)
{
    static uint64_t number;
    static unsigned resets;
    static int pid;
    if (pid != pmrt_pid() || resets != pmrt_counting.resets)
        number = pmrt_unique_number();
    pid = pmrt_pid();
    resets = pmrt_counting.resets;
    return number;
}

static void append_pool_name(const struct name *name, const struct module *module,
                             struct pmrt_text *text)
{
    static uint64_t signature;
    if (!signature) {
        pmrt_will_read(module->records.start, module->records.size);
        signature = pmrt_signature(module);
    }
    /* A mapped pool's counters must stay in place, so other runs keep out of it. */
    pmrt_append_number(text, signature + pmrt_counting.continuous);
    pmrt_append_bytes(text, "_", 1);
    const uint64_t choice =
        (unsigned)pmrt_pid() % name->pool_files + (uint64_t)name->skipped_pools * name->pool_files;
    pmrt_append_number(text, name->file_per_run ? run_number() : choice);
}

static void append_specifier(const struct name *name, const struct module *module, char letter,
                             struct pmrt_text *text)
{
    struct utsname system;
    if (letter == 'p')
        pmrt_append_number(text, (unsigned)pmrt_pid());
    else if (letter == 'm')
        append_pool_name(name, module, text);
    else if (letter == 'h' && pmrt_syscall(SYS_uname, &system) == 0)
        pmrt_append(text, "%s", system.nodename);
    else if (letter == 't')
        pmrt_append(text, "%s/", name->temporary);
    else if (letter == 'b')
        for (size_t i = 0; i < module->build_id.size; i++)
            pmrt_append(text, "%02x", module->build_id.bytes[i]);
}

void pmrt_name_expand(const struct name *name, const struct module *module, struct pmrt_text *text)
{
    for (const char *at = name->text + name->folder_length; *at;) {
        const char *percent = strchrnul(at, name->has_specifiers ? '%' : '\0');
        pmrt_append_bytes(text, at, (size_t)(percent - at));
        if (!*percent)
            break;
        const struct specifier specifier = read_specifier(percent);
        append_specifier(name, module, specifier.letter, text);
        at = specifier.after;
    }
}

void pmrt_name_resolve(const struct name *name, const struct module *module, struct pmrt_text *text)
{
    pmrt_append_bytes(text, name->text, name->folder_length);
    struct stat status;
    if (name->folder_length > 0 && (name->from_here || pmrt_stat_path(text->data, &status) != 0)) {
        *text = pmrt_text_in(text->data, text->capacity);
        pmrt_name_expand(name, module, text);
        return;
    }
    char *expanded = text->data + text->length;
    pmrt_name_expand(name, module, text);
    if (*expanded == '/' && name->folder_length > 0) { /* as with "%t/x" or "%c/x" */
        text->length -= name->folder_length;
        memmove(expanded - name->folder_length, expanded, strlen(expanded) + 1);
    }
}

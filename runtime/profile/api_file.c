/* LLVM's calls that name and write the profile's file. */
#include "profile/api.h"
#include "profile/continuous.h"
#include "profile/counters.h"
#include "profile/output.h"
#include "profile/session.h"

#include <stdlib.h>
#include <string.h>

int __llvm_profile_write_file(void)
{
    return pmrt_write_profile(WRITE_REQUESTED);
}

int __llvm_profile_dump(void)
{
    const int result = pmrt_write_profile(WRITE_REQUESTED);
    __llvm_profile_set_dumped();
    return result;
}

void __llvm_profile_set_filename(const char *pattern)
{
    const struct session session = pmrt_session_begin();
    pmrt_session_rename(&session, pattern, NAME_PROGRAM);
    pmrt_session_end(&session);
}

static bool use_stream(const struct session *session, FILE *stream, bool merge)
{
    struct destination *destination = session->destination;
    if (pmrt_is_mapped() && (!stream || !merge)) {
        report_warning(
            "In continuous mode, __llvm_profile_set_file_object needs a file and merging");
        return false;
    }
    if (stream != destination->stream)
        pmrt_forget_stream();
    destination->stream = stream;
    destination->changes++;
    destination->merge_into_stream = merge;
    return !pmrt_is_mapped() || pmrt_map_counters(destination, &session->module);
}

int __llvm_profile_set_file_object(FILE *stream, int merge)
{
    const struct session session = pmrt_session_begin();
    const bool used = use_stream(&session, stream, merge);
    pmrt_session_end(&session);
    return !used;
}

/* The name as it was given, unless the program has left the folder that it is relative to. */
static void current_name(char buffer[PATH_MAX])
{
    const struct session session = pmrt_session_begin();
    const struct name *name = &session.destination->name;
    const bool moved = pmrt_absolute_path("", buffer, PATH_MAX) < 0 ||
                       strlen(buffer) != name->folder_length ||
                       memcmp(buffer, name->text, name->folder_length) != 0;
    struct pmrt_text text = pmrt_text_in(buffer, PATH_MAX);
    (moved ? pmrt_name_resolve : pmrt_name_expand)(name, &session.module, &text);
    pmrt_session_end(&session);
}

/* The caller may free the result. */
const char *__llvm_profile_get_filename(void)
{
    char name[PATH_MAX];
    current_name(name);
    return strdup(name);
}

/* The folder with its final slash, or an empty string. It lasts until the next call. */
const char *__llvm_profile_get_path_prefix(void)
{
    static char prefix[PATH_MAX];
    current_name(prefix);
    char *slash = strrchr(prefix, '/');
    *(slash ? slash + 1 : prefix) = '\0';
    return prefix;
}

/* LLVM's calls that write files beside the profile: a device's profile, and the order file. */
#include "profile/api.h"
#include "profile/output.h"
#include "profile/session.h"

#include <fcntl.h>
#include <string.h>

PMRT_SECTION(__llvm_orderfile);

/* Finishes and closes `sink`, whose descriptor may be an error. Returns 0 or -1. */
static int finish(struct sink *sink, const char *path)
{
    const int result = sink->fd < 0 ? sink->fd : pmrt_flush(sink);
    if (sink->fd >= 0)
        pmrt_close(sink->fd);
    if (result < 0)
        report_error("Failed to write file \"%s\": %s", path ? path : "", strerror(-result));
    return result < 0 ? -1 : 0;
}

static struct sink append_to(const char *path)
{
    return pmrt_pipe_sink(path ? pmrt_open(path, O_WRONLY | O_CREAT | O_APPEND) : -ENAMETOOLONG);
}

/* FOLDER/TARGET.NAME */
static const char *path_for_target(const struct session *session, const char *target,
                                   char buffer[PATH_MAX])
{

    const char *own = pmrt_destination_path(session->destination, &session->module, "");
    if (!own)
        return NULL;
    const char *slash = strrchr(own, '/'), *name = slash ? slash + 1 : own;
    struct pmrt_text path = pmrt_text_in(buffer, PATH_MAX);
    pmrt_append(&path, "%.*s%s.%s", (int)(name - own), own, target, name);
    return path.overflowed ? NULL : buffer;
}

int __llvm_write_custom_profile(const char *target, const void *records, const void *records_end,
                                const char *counters, const char *counters_end,
                                WITH_UNIFORM(const char *uniform, const char *uniform_end, )
                                    const char *names,
                                const char *names_end, const uint64_t *version)
{
    const struct session session = pmrt_session_begin();
    const struct module device = {.version = version ? *version : session.module.version,
                                  .build_id = session.module.build_id,
                                  .records = section_between(records, records_end),
                                  .counters = section_between(counters, counters_end),
                                  .names = section_between(names, names_end),
                                  WITH_UNIFORM(.uniform = section_between(uniform, uniform_end))};
    char buffer[PATH_MAX];
    const char *path = path_for_target(&session, target, buffer);
    struct sink sink = append_to(path);
    pmrt_put_profile(&sink, &device, &(struct tally){.counters = device.counters.start});
    const int result = finish(&sink, path);
    pmrt_session_end(&session);
    return result;
}

/* For -forder-file-instrumentation, which clang had up to release 20. */
int __llvm_orderfile_write_file(void)
{
    const struct session session = pmrt_session_begin();
    const struct section order = section_between(__start___llvm_orderfile, __stop___llvm_orderfile);
    const char *path = pmrt_destination_path(session.destination, &session.module, ".order");
    struct sink sink = append_to(path);
    pmrt_put(&sink, order.start, order.size);
    const int result = finish(&sink, path);
    pmrt_session_end(&session);
    return result;
}

int __llvm_orderfile_dump(void) __attribute__((alias("__llvm_orderfile_write_file")));

/* Ties the writing of the profile to the life of the process: start, fork, fatal signals, exit. */
#include "common/files.h"
#include "common/options.h"
#include "common/signals.h"
#include "profile/api.h"
#include "profile/session.h"
#include "profile/values.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

extern const char __llvm_profile_filename[] __attribute__((weak, visibility("hidden")));
extern void __sanitizer_set_report_path(const char *) __attribute__((weak, visibility("default")));
int __cxa_atexit(void (*function)(void *), void *argument, void *module)
    __attribute__((visibility("default")));

static pid_t owner; /* 0 until the hooks are in place */

/* A child of vfork shares the parent's memory, and must leave the parent's counts alone. */
static void write_before_signal(void)
{
    if (getpid() == owner)
        pmrt_write_profile(WRITE_REQUESTED);
}

static struct pmrt_signal_hook signal_hook = {.write = write_before_signal};

/* The child starts from zero, and the parent may leave by _exit or exec, so it writes now. */
static void before_fork(void)
{
    pmrt_write_profile(WRITE_REQUESTED);
}

static void in_forked_child(void)
{
    owner = getpid();
    pmrt_session_start_over();
}

/* This is when LLVM's runtime writes. We wait for the destructors, unless that is unsafe. */
static void before_destructors(void)
{
    if (pmrt_session_has_stream()) /* one of them may close it */
        pmrt_write_profile(WRITE_ENDING);
    else if (__sanitizer_set_report_path) /* a leak report ends the process among them */
        pmrt_write_profile(WRITE_REQUESTED);
}

static void write_last(void *unused)
{
    (void)unused;
    pmrt_write_profile(WRITE_ENDING);
    pmrt_unwatch_signals(&signal_hook);
}

/*
 * Libraries' destructors run after the program's, and may call back into it. glibc runs an exit
 * handler that is registered now after all of them. A library may be about to be unmapped.
 */
static void after_own_destructors(void)
{
    if (!owner)
        return;
#ifdef __GLIBC__
    if (pmrt_is_main_program() && __cxa_atexit(write_last, NULL, NULL) == 0)
        return;
#endif
    write_last(NULL);
}

/* The lowest priority runs last. The attribute `destructor` reserves it for the implementation. */
static void (*const last_destructor)(void)
    __attribute__((used, section(".fini_array.00000"))) = after_own_destructors;

static void read_value_limit(void)
{
    const char *text = getenv("LLVM_VP_MAX_NUM_VALS_PER_SITE");
    uint32_t limit = 0;
    while (text && *text == ' ')
        text++;
    for (; text && *text >= '0' && *text <= '9' && limit <= VALUES_PER_SITE_LIMIT; text++)
        limit = limit * 10 + (uint32_t)(*text - '0');
    if (limit > 0)
        lprofSetMaxValsPerSite(limit);
}

/* Each page of the sites would cost two faults: one to read a list's head, one to set it. */
static void prepare_value_sites(void)
{
    const struct section sites = section_between(__start___llvm_prf_vals, __stop___llvm_prf_vals);
    pmrt_will_write(sites.start, sites.size);
}

int __llvm_profile_register_write_file_atexit(void)
{
    if (owner)
        return 0;
    const int saved_errno = errno;
    owner = getpid();
    read_value_limit();
    prepare_value_sites();
    if (pmrt_read_options(getenv(PMRT_OPTIONS_VARIABLE)).write_on_signal)
        pmrt_watch_signals(&signal_hook);
    const int failed =
        atexit(before_destructors) | pthread_atfork(before_fork, NULL, in_forked_child);
    errno = saved_errno;
    return failed;
}

void __llvm_profile_initialize_file(void)
{
    const struct session session = pmrt_session_begin();
    const char *from_environment = getenv("LLVM_PROFILE_FILE");
    if (from_environment && *from_environment)
        pmrt_session_rename(&session, from_environment, NAME_ENVIRONMENT);
    else if (PMRT_IS_LINKED(__llvm_profile_filename) && *__llvm_profile_filename)
        pmrt_session_rename(&session, __llvm_profile_filename, NAME_COMPILED_IN);
    else
        pmrt_session_rename(&session, NULL, NAME_DEFAULT);
    pmrt_session_end(&session);
}

void __llvm_profile_initialize(void)
{
    __llvm_profile_initialize_file();
    __llvm_profile_register_write_file_atexit();
}

/* Ties the writing of the profile to the life of the process: start, fatal signals, exit. */
#include "common/files.h"
#include "common/kernel.h"
#include "common/options.h"
#include "common/signals.h"
#include "profile/ancestors.h"
#include "profile/api.h"
#include "profile/fork.h"
#include "profile/session.h"
#include "profile/stored.h"
#include "profile/values.h"

#include <pthread.h>
#include <stdlib.h>

extern const char __llvm_profile_filename[] __attribute__((weak, visibility("hidden")));
int __cxa_atexit(void (*function)(void *), void *argument, void *module)
    __attribute__((visibility("default")));

static bool writes_at_exit;

/* A child of vfork shares the parent's memory, and must leave the parent's counts alone. */
static int owner;

static void note_owner(void)
{
    owner = pmrt_pid();
}

static void write_before_signal(void)
{
    if (pmrt_pid() == owner)
        pmrt_write_profile(WRITE_REQUESTED);
}

static struct pmrt_signal_hook signal_hook = {.write = write_before_signal};

/* LLVM's runtime writes now, so a destructor function that crashes or calls _exit loses nothing. */
static void before_destructors(void)
{
    pmrt_write_profile(WRITE_AT_EXIT);
}

static void write_last(void *unused)
{
    (void)unused;
    pmrt_unwatch_forks();
    pmrt_write_profile(WRITE_LAST);
    pmrt_unwatch_signals(&signal_hook);
}

/*
 * Libraries' destructors run after the program's, and may call back into it. glibc runs an exit
 * handler that is registered now after all of them. A library may be about to be unmapped.
 */
static void after_own_destructors(void)
{
    if (!writes_at_exit)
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

void pmrt_join_run(void)
{
    if (!pmrt_run_variable(STORE_COUNTS_VARIABLE))
        return;
    const struct session session = pmrt_session_begin();
    pmrt_join_store(&session.module);
    pmrt_session_end(&session);
}

int __llvm_profile_register_write_file_atexit(void)
{
    if (writes_at_exit)
        return 0;
    const int saved_errno = errno;
    writes_at_exit = true;
    pmrt_join_run();
    read_value_limit();
    if (pmrt_read_options(getenv(PMRT_OPTIONS_VARIABLE)).write_on_signal) {
        note_owner();
        pthread_atfork(NULL, NULL, note_owner);
        pmrt_watch_signals(&signal_hook);
    }
    const int failed = atexit(before_destructors);
    errno = saved_errno;
    return failed;
}

void __llvm_profile_initialize_file(void)
{
    const struct session session = pmrt_session_begin();
    const char *from_environment = pmrt_run_variable("LLVM_PROFILE_FILE");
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
    pmrt_join_run();
    __llvm_profile_initialize_file();
    __llvm_profile_register_write_file_atexit();
}

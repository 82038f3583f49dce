#include "profile/session.h"

#include "profile/continuous.h"
#include "profile/counters.h"
#include "profile/output.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct destination destination;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool ended;

struct session pmrt_session_begin(void)
{
    const struct session session = {&destination, pmrt_own_module(), pmrt_raise_shield()};
    pthread_mutex_lock(&lock);
    return session;
}

void pmrt_session_end(const struct session *session)
{
    pthread_mutex_unlock(&lock);
    pmrt_lower_shield(session->shield);
}

bool pmrt_session_has_stream(void)
{
    return destination.stream;
}

static void announce(const struct module *module)
{
    static const char sources[][24] = {
        [NAME_DEFAULT] = "default setting",
        [NAME_COMPILED_IN] = "command line",
        [NAME_ENVIRONMENT] = "environment variable",
        [NAME_PROGRAM] = "runtime API",
    };
    const char *path = pmrt_destination_path(&destination, module, "");
    report_note("Set profile file path to \"%s\" via %s.", path ? path : destination.name.text,
                sources[destination.name.source]);
}

void pmrt_session_rename(const struct session *session, const char *pattern,
                         enum name_source source)
{
    const struct module *module = &session->module;
    if (source < destination.name.source || pmrt_is_mapped())
        return;
    pmrt_name_set(&destination.name, pattern, source);
    const bool wanted = pmrt_counting.continuous || destination.name.continuous;
    pmrt_counting.continuous = wanted && pmrt_can_map(module);
    if (wanted && !pmrt_counting.continuous && module->counters.size > 0)
        report_note("%%c needs code compiled with -fprofile-continuous or -mllvm "
                    "-runtime-counter-relocation, so the profile is written at exit instead");
    if (getenv("LLVM_PROFILE_VERBOSE"))
        announce(module);
    pmrt_empty_once(&destination, module);
    if (pmrt_counting.continuous)
        pmrt_counting.continuous = pmrt_map_counters(&destination, module, false);
}

/* A process that asked to die with its parent does so after the write, not in the middle. */
static pid_t postpone_death_with_parent(void)
{
    int number = 0;
    if (prctl(PR_GET_PDEATHSIG, &number) != 0 || number != SIGKILL)
        return 0;
    const pid_t parent = getppid();
    return parent && prctl(PR_SET_PDEATHSIG, 0) == 0 ? parent : 0;
}

static void resume_death_with_parent(pid_t parent)
{
    if (parent && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() != parent)
        kill(getpid(), SIGKILL);
}

static bool write_counts(const struct module *module, bool last)
{
    struct delivery delivery = {.module = module, .counts = pmrt_snapshot_take(module, !last)};
    if (!delivery.counts) {
        report_error("Failed to write the profile: out of memory");
        return false;
    }
    const pid_t parent = postpone_death_with_parent();
    const bool written = pmrt_deliver(&destination, &delivery);
    resume_death_with_parent(parent);
    if (written && !last)
        pmrt_ledger_record(delivery.counts);
    else
        pmrt_snapshot_free(delivery.counts);
    return written;
}

/* LLVM takes a file's kind from its first profile, and an empty library's would be wrong. */
static bool has_nothing_to_say(const struct module *module)
{
    return module->counters.size == 0 && !pmrt_is_main_program();
}

static bool write_if_due(const struct module *module, enum occasion occasion)
{
    if (pmrt_is_mapped()) {
        pmrt_move_unmapped_counts(module);
        return true;
    }
    if (ended || pmrt_counting.dumped || has_nothing_to_say(module))
        return true;
    if (destination.name.source == NAME_UNSET && !destination.stream) {
        report_error("Failed to write the profile: no file name is set; call "
                     "__llvm_profile_initialize_file or __llvm_profile_set_filename first");
        return false;
    }
    return write_counts(module, occasion != WRITE_REQUESTED);
}

int pmrt_write_profile(enum occasion occasion)
{
    const struct session session = pmrt_session_begin();
    const bool written = write_if_due(&session.module, occasion);
    pmrt_counting.dumped |= occasion == WRITE_DUMP;
    ended |= occasion == WRITE_ENDING;
    if (occasion != WRITE_REQUESTED)
        pmrt_ledger_clear();
    pmrt_session_end(&session);
    return written ? 0 : -1;
}

void pmrt_session_start_over(void)
{
    if (pthread_mutex_trylock(&lock) == 0) {
        pthread_mutex_unlock(&lock);
    } else { /* the thread that holds it was not copied */
        pthread_mutex_init(&lock, NULL);
        pmrt_ledger_abandon();
    }
    ended = false;
    const struct session session = pmrt_session_begin();
    if (!pmrt_is_mapped())
        pmrt_reset();
    else if (destination.name.per_process && !destination.stream)
        pmrt_map_counters(&destination, &session.module, true);
    pmrt_session_end(&session);
}

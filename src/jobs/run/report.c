#include "jobs/run/report.h"

#include "output/terminal.h"

enum {
    LONGEST_COMMAND = 200
};

static const struct {
    const char *one, *many; /* in the summary */
    const char *warning;    /* follows the command */
} wording[LOSS_KINDS] = {
    [LOSS_NO_FILE] = {"process that wrote nothing", "processes that wrote nothing",
                      "ended without writing its profile"},
    [LOSS_RUNNING] = {"process that still runs", "processes that still run",
                      "still runs, so the profile lacks what it counts from now on"},
    [LOSS_OWN_FILE] = {"process that counted into its own file",
                       "processes that counted into their own files",
                       "chose a file name with %c, and its counts are only in that file"},
    [LOSS_LEFT_OUT] = {"forked child that could not map shared memory",
                       "forked children that could not map shared memory", NULL},
    [LOSS_DAMAGED] = {"damaged file", "damaged files", "left a damaged profile"},
    [LOSS_REFUSED] = {"file that does not merge", "files that do not merge",
                      "left a profile that does not merge"},
    [LOSS_STRAY] = {"default.profraw that was written instead", NULL, NULL},
    [LOSS_VALUES] = {"process's value profiles", "processes' value profiles",
                     "did not exit normally: its counts are kept, but its value profiles are lost"},
};

/* Control characters must not reach a terminal. */
static void put_command(struct buffer *out, struct span command)
{
    if (command.size == 0) {
        buffer_text(out, "a process that ended before its command could be read");
        return;
    }
    buffer_char(out, '\'');
    for (size_t i = 0; i < MIN(command.size - 1, LONGEST_COMMAND); i++) {
        const unsigned char c = (unsigned char)command.data[i];
        buffer_char(out, c < ' ' || c == 0x7f ? ' ' : (char)c);
    }
    buffer_text(out, command.size - 1 > LONGEST_COMMAND ? "...'" : "'");
}

static void warn_of(const struct named_loss *loss, const struct warnings *warnings)
{
    AUTO(buffer) line = {0};
    put_command(&line, loss->command);
    if (loss->count > 1)
        buffer_printf(&line, " (%s times)", grouped(loss->count).text);
    warning(warnings, "%.*s %s", SPAN_ARGS(buffer_contents(&line)), wording[loss->kind].warning);
}

void run_warn_of_losses(const struct run_job *job, const struct warnings *warnings)
{
    const struct collector *const collector = &job->collector;
    const size_t *const lost = collector->tally.lost;
    vector_for_each(loss, &collector->tally.named)
        warn_of(loss, warnings);
    if (lost[LOSS_STRAY])
        warning(warnings, "default.profraw was written meanwhile, as it is by a process that "
                          "LLVM_PROFILE_FILE does not reach; its counts are not in the profile");
    if (collector->kept_files)
        warning_note(warnings, "kept %zu raw file%s in %s%s", collector->kept_files,
                     collector->kept_files == 1 ? "" : "s", collector->spool.folder,
                     lost[LOSS_DAMAGED] ? "; 'profmill merge --salvage' takes what is intact" : "");
    if (lost[LOSS_RUNNING] || job->child.left_behind)
        warning_note(warnings,
                     "the command left processes running; what they write later goes to %s",
                     collector->spool.folder);
}

struct error *run_job_check_profiles(const struct run_job *job)
{
    if (job->collector.profiles > 0)
        return NULL;
    const size_t *const lost = job->collector.tally.lost;
    struct error *const error = error_new(ERROR_USAGE, "the command left no usable profile");
    if (lost[LOSS_RUNNING])
        return error_note(error, "its instrumented processes still run; have it wait for them");
    if (lost[LOSS_NO_FILE])
        return error_note(error, "LLVM's runtime writes only at a normal exit. Link with 'profmill "
                                 "wrap', whose runtime keeps the counts however a process ends");
    if (run_lost_counts(job))
        return error;
    return error_note(error, "no instrumented program seems to have run. Compile and link with "
                             "-fprofile-generate or -fprofile-instr-generate (rustc: "
                             "-Cprofile-generate or -Cinstrument-coverage), and see that the "
                             "environment reaches the program. For a heap profile, use "
                             "'profmill heap run'");
}

bool run_lost_counts(const struct run_job *job)
{
    for (size_t kind = 0; kind < LOSS_KINDS; kind++)
        if (kind != LOSS_VALUES && job->collector.tally.lost[kind])
            return true;
    return false;
}

/*
 * A process that is started without our environment leaves no trace, and LLVM's runtime leaves none
 * of a forked child that it loses. So the summary claims no more than the evidence shows.
 */
static const char *verdict(const struct run_job *job)
{
    const struct tally *const tally = &job->collector.tally;
    if (tally->files_had_counters)
        return "; processes that write files, as with LLVM's runtime, can be lost unseen";
    /* An uninstrumented library may have called exec, and only the process's name shows that. */
    const char *const name = job->collector.stored.unfinished_name;
    const bool is_same_program = !*name || strcmp(name, job->child.last_name) == 0;
    if (job->child.was_alone && job->collector.stored.has_command && is_same_program)
        return "; no loss";
    return "; each of these is complete";
}

void run_summary(const struct run_job *job, struct buffer *out)
{
    const struct tally *const tally = &job->collector.tally;
    const size_t processes = tally->stored + tally->writers;
    const size_t binaries = job->collector.binaries.count;
    buffer_printf(out, "%s process%s and %s binar%s", grouped(processes).text,
                  processes == 1 ? "" : "es", grouped(binaries).text, binaries == 1 ? "y" : "ies");
    const size_t start = out->size;
    for (size_t kind = 0; kind < LOSS_KINDS; kind++)
        if (tally->lost[kind])
            buffer_printf(out, "%s%s %s", out->size == start ? "; lost: " : ", ",
                          grouped(tally->lost[kind]).text,
                          tally->lost[kind] == 1 ? wording[kind].one : wording[kind].many);
    if (out->size == start && (!tally->may_lack_loops || tally->files_had_counters))
        buffer_text(out, verdict(job));
    if (tally->may_lack_loops)
        buffer_text(out, "; a process that did not exit normally may lack the counts of the loops "
                         "that it was in");
}

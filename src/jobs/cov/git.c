#include "jobs/cov/git.h"

#include "base/file.h"
#include "coverage/codec/diff_read.h"
#include "jobs/process.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define GIT(root, ...) ((const char *const[]){"git", "-C", (root), __VA_ARGS__, NULL})

static struct error *read_back(int descriptor, struct file *file)
{
    lseek(descriptor, 0, SEEK_SET);
    return file_load_descriptor(file, descriptor, "git");
}

/* Not process_capture(), since the output may hold zeros. A failure has git's own words. */
static struct error *run_git(const char *const *argv, struct file *output)
{
    CLEANUP(close_descriptor) const int printed = memfd_create("output", MFD_CLOEXEC);
    CLEANUP(close_descriptor) const int errors = memfd_create("errors", MFD_CLOEXEC);
    if (printed < 0 || errors < 0)
        return error_system(errno, "cannot run git");
    int status;
    TRY(process_run(argv, (struct process_streams){STDIN_FILENO, printed, errors}, &status));
    TRY(read_back(status == 0 ? printed : errors, output));
    if (status == 0)
        return NULL;
    struct span rest = output->contents, first_line;
    span_cut(&rest, '\n', &first_line);
    return error_new(ERROR_USAGE, "git %s: %.*s", argv[3], SPAN_ARGS(first_line));
}

/* For a command that prints a commit's id. `*commit` stays NULL if the command fails. */
static struct error *ask_for_commit(const char *const *argv, char **commit)
{
    AUTO_FREE char *text = NULL;
    int status;
    TRY(process_capture(argv, CAPTURE_OUTPUT, &text, &status));
    if (status == 0)
        TRY_ALLOC(*commit = strndup(text, strcspn(text, "\n")));
    return NULL;
}

/* What `revision` has gained since the fork is no part of this patch. */
static struct error *find_fork(const char *root, const char *revision,
                               const struct warnings *warnings, char **fork)
{
    AUTO(file) unused = {0};
    TRY(run_git(GIT(root, "rev-parse", "--show-toplevel"), &unused));
    AUTO_FREE char *commit = NULL;
    TRY(ask_for_commit(GIT(root, "rev-parse", "--verify", "--end-of-options", revision), &commit));
    if (!commit)
        return error_note(error_new(ERROR_USAGE, "git knows no revision '%s'", revision),
                          "a shallow clone may lack it; 'git fetch' gets it");
    TRY(ask_for_commit(GIT(root, "merge-base", commit, "HEAD"), fork));
    if (!*fork) {
        warning(warnings,
                "git finds no commit that %s and HEAD share, so every difference counts as a "
                "change; in a shallow clone, 'git fetch --unshallow' gets the history",
                revision);
        *fork = TAKE(commit);
    }
    return NULL;
}

struct error *git_read_patch(const char *root, const char *revision,
                             const struct warnings *warnings, struct patch *patch)
{
    AUTO_FREE char *fork = NULL;
    TRY(find_fork(root, revision, warnings, &fork));

    /* The options undo whatever the user's settings and attributes do to the output. */
    AUTO(file) output = {0};
    TRY(run_git(GIT(root, "diff", "--unified=0", "--no-prefix", "--relative", "--find-renames",
                    "--text", "--ignore-cr-at-eol", "--submodule=diff", "--no-color",
                    "--no-ext-diff", "--no-textconv", fork, "--"),
                &output));
    TRY(error_context(diff_read(output.contents, patch), "the output of git diff"));

    TRY(run_git(GIT(root, "ls-files", "-z", "--others", "--exclude-standard"), &output));
    for (struct span rest = output.contents, path; span_cut(&rest, '\0', &path);)
        TRY(patch_add_new_file(patch, path));
    return NULL;
}

/* What the steps of each kind of tool share. */
#pragma once

#include "base/warn.h"
#include "jobs/build/folder.h"
#include "jobs/wrap/call.h"

struct step {
    struct compiler_call call;
    const char *folder;
    struct span settings;
    struct buffer log; /* kept only if the tool succeeds */
    int status;
};

/* Adds the settings of this kind to the call. */
MUST_CHECK struct error *step_add_flags(struct step *step, enum entry_kind kind);

/* The first setting of this kind, or NULL. */
const char *step_setting(const struct step *step, enum entry_kind kind);

/* Logs a file by its real path, if it exists. */
void step_log_file(struct step *step, enum entry_kind kind, const char *path);

struct warnings step_warnings(struct step *step);

MUST_CHECK struct error *step_run_unchanged(struct step *step);

/* Runs the call through wrap, and logs the messages that the job asked for. */
MUST_CHECK struct error *step_run_wrapped(struct step *step);

MUST_CHECK struct error *step_clang(struct step *step);
MUST_CHECK struct error *step_gcc(struct step *step);
MUST_CHECK struct error *step_ar(struct step *step);
MUST_CHECK struct error *step_rustc(struct step *step);

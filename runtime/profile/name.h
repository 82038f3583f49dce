/* The profile's file name: a pattern with LLVM's % specifiers, and the folder it is relative to. */
#pragma once

#include "common/text.h"
#include "profile/module.h"

#include <limits.h>

/* In rising precedence. */
enum name_source {
    NAME_UNSET,
    NAME_DEFAULT,
    NAME_COMPILED_IN,
    NAME_ENVIRONMENT,
    NAME_PROGRAM,
};

struct name {
    enum name_source source;
    unsigned pool_files;    /* the N of %Nm, or 0 for no merging */
    bool has_specifiers;    /* without any, a % stands for itself */
    bool file_per_run;      /* %m names a new file for each run, since this one cannot share */
    unsigned skipped_pools; /* in continuous mode, those that other processes are using */
    bool from_here;         /* the folder is out of reach, so the name stays relative */
    bool per_process;       /* %p */
    bool continuous;        /* %c */
    const char *temporary;  /* %t */
    /* The working directory when the name was set, if it is relative, and then the pattern. */
    size_t folder_length;
    char text[PATH_MAX * 2];
};

/* A pattern that cannot be used gets a warning and, like NULL, means default.profraw. */
void pmrt_name_set(struct name *name, const char *pattern, enum name_source source);

/* Appends the pattern with its specifiers filled in, perhaps still relative. */
void pmrt_name_expand(const struct name *name, const struct module *module, struct pmrt_text *text);

/* The same for an empty `text`, but absolute for as long as the folder can be reached. */
void pmrt_name_resolve(const struct name *name, const struct module *module,
                       struct pmrt_text *text);

/*
 * The files through which a build job and its steps talk. The job writes the settings, and each
 * step appends to the log. Both are lists of entries: a letter for the kind, a text and a NUL.
 */
#pragma once

#include "base/file.h"
#include "base/number.h"

#include <sys/stat.h>

#define BUILD_SETTINGS "settings"
#define BUILD_LOG "log"

/* Cargo compiles a crate again when a variable that it depends on changes. */
#define CARGO_FLAGS_VARIABLE "PROFMILL_BUILD_FLAGS"

enum entry_kind {
    SETTING_CLANG_FLAG = 'c',
    SETTING_LTO_FLAG = 'l',
    SETTING_RUSTC_FLAG = 'r',
    SETTING_MESSAGE_PATTERN = 'm',
    SETTING_SOURCE_ROOT = 's',

    LOG_CLANG_COMPILE = 'C', /* with no text */
    LOG_RUSTC_COMPILE = 'R', /* with no text */
    LOG_OPTIMIZED = 'Z',     /* with no text: the compile had -O or its like */
    LOG_UNMARKED = 'U',      /* with no text: cargo compiled a crate without the marker */
    LOG_THIN_LTO = 'T',      /* with no text: a link had -flto=thin */
    LOG_COMPILER = 'P',
    LOG_OBJECT = 'O', /* that was compiled with the flags */
    LOG_BINARY = 'B', /* that was linked with them */
    LOG_INPUT = 'I',  /* of a link or an archive */
    LOG_GCC_OUTPUT = 'G',
    LOG_MESSAGE = 'M',
    LOG_WARNING = 'W',
};

static inline void entry_write(struct buffer *out, enum entry_kind kind, struct span text)
{
    buffer_char(out, (char)kind);
    buffer_span(out, text);
    buffer_char(out, '\0');
}

/* Takes the first entry off `rest`. Its text ends in a NUL. */
static inline bool entry_next(struct span *rest, enum entry_kind *kind, const char **text)
{
    struct span entry;
    if (!span_cut(rest, '\0', &entry) || entry.size == 0)
        return false;
    *kind = (enum entry_kind)entry.data[0];
    *text = entry.data + 1;
    return true;
}

/* The settings are written as the job starts, so their time tells what the job has made. */
static inline bool is_older(const char *path, struct timespec time)
{
    struct stat status;
    return stat(path, &status) == 0 && (COMPARE(status.st_mtim.tv_sec, time.tv_sec)
                                            ?: COMPARE(status.st_mtim.tv_nsec, time.tv_nsec)) < 0;
}

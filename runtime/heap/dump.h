/*
 * Completing the records, and writing the profile. Each dump is whole, and replaces the process's
 * file in one step. A process whose records are in a store leaves the last one to its supervisor.
 */
#pragma once

#include "heap/base.h"

enum occasion {
    ON_REQUEST,
    IN_BACKGROUND, /* by a thread of our own, while the program runs */
    /* These two are endings, unless the call fails. */
    BEFORE_EXEC,
    BEFORE_DAEMON,
    AT_EXIT,
    AT_QUICK_EXIT, /* _exit and its like, which may be called from a signal handler */
    AT_DEATH,      /* by a signal or an error */
};

/* Call these at the start of a process: the first one, and a forked one. */
void pmh_dump_start(void);
void pmh_dump_after_fork(void);

/* Returns false after a message. It leaves errno alone, and can be called from a signal handler. */
bool pmh_dump(enum occasion occasion);
/* The same for the two kinds of exit. `stack` is pmh_scan's. */
void pmh_dump_at_exit(enum occasion occasion, int status, const void *stack);
/* The process goes on after all. */
void pmh_dump_withdraw(void);

/* Later dumps go to `path`, which is read like the log_path option, or to an open file. */
void pmh_dump_to_path(const char *path);
void pmh_dump_to_fd(int fd);
/* The file that the next dump will write, or "" if it goes to an open file. */
const char *pmh_dump_file_name(void);

void pmh_print_statistics(void);

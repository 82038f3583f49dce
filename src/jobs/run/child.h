/*
 * Runs a user's command, and stays out of its way: it keeps our terminal and process group, gets
 * the signals that are sent to us, and its end becomes ours.
 *
 *     AUTO(child) child = {0};
 *     error = child_start(&child, argv, NULL);
 *     if (!error)
 *         child_wait(&child);
 *     ... read what it wrote; no Ctrl-C interrupts that ...
 *     return child_pass_on_status(&child);
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    PROCESS_NAME_SIZE = 16 /* as the kernel keeps it, with the NUL */
};

struct child {
    pid_t pid;        /* 0 unless it started */
    bool ended;       /* the command itself; `status` and `signal` are valid from then on */
    int status;       /* as a shell has it: 128 + N after signal N, 126 or 127 if it cannot start */
    int signal;       /* that ended it, or 0 */
    bool left_behind; /* processes that it started were still running when the wait ended */
    bool was_alone;   /* the command is known to have started no other process */
    uint64_t max_rss_bytes;            /* from its resource usage, once it has ended */
    char last_name[PROCESS_NAME_SIZE]; /* when it ended; an exec changes it */

    pid_t witness;   /* see child.c */
    int to_witness;  /* a socket */
    int signals;     /* a signalfd */
    double deadline; /* for the processes that outlive the command */
};

/*
 * `argv` ends in NULL. So does `environment`, if there is one: it holds changes to ours, in order,
 * as "NAME=VALUE" to set and "NAME" to unset. From here to the end of this process, HUP, INT, QUIT,
 * TERM, USR1, USR2 and ALRM cannot stop it early.
 */
MUST_CHECK struct error *child_start(struct child *child, const char *const *argv,
                                     const char *const *environment);

/*
 * Passes signals on until the command has ended. Processes that outlive it get a few more seconds:
 * after Ctrl-C a script ends at once, while the server that it started is still shutting down.
 */
void child_wait(struct child *child);

/*
 * One step of child_wait(), which returns false once the wait is over. It takes at most
 * `timeout_ms`, and ends early if the descriptor `wake` becomes readable. Either may be -1.
 */
bool child_poll(struct child *child, int timeout_ms, int wake);

/*
 * Returns the command's exit status. If a signal ended it, the same one ends this process instead,
 * since a shell leaves a loop only when its command really dies of Ctrl-C.
 */
int child_pass_on_status(const struct child *child);

void child_destroy(struct child *child);

/* For any process of our PID namespace, whether or not its parent has waited for it. */
bool process_has_ended(pid_t pid);

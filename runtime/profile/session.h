/* The runtime's state for files, and the occasions on which it writes. */
#pragma once

#include "common/files.h"
#include "profile/destination.h"

/*
 * All work on files happens between these two: one thread at a time, with no signal handler
 * running on it, and with errno kept.
 */
struct session {
    struct destination *destination;
    struct module module;
    struct pmrt_saved_state saved;
};

struct session pmrt_session_begin(void);
void pmrt_session_end(const struct session *session);

/* Does nothing if the present name has precedence. */
void pmrt_session_rename(const struct session *session, const char *pattern,
                         enum name_source source);

enum occasion {
    WRITE_REQUESTED,
    WRITE_AT_EXIT, /* when LLVM's runtime writes; destructor functions are still to run */
    WRITE_LAST,    /* and never again */
};

/* Returns 0, or -1 after reporting an error. */
int pmrt_write_profile(enum occasion occasion);

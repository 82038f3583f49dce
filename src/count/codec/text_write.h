#pragma once

#include "base/buffer.h"
#include "count/model/profile.h"

/* Stands for a call target or vtable whose name is not known. */
#define TEXT_UNKNOWN_TARGET "** External Symbol **"

/* `names` is what profile_names() gives. */
void text_write(struct buffer *out, const struct profile *profile, const struct symbols *names);
void text_write_function(struct buffer *out, const struct function *function,
                         const struct symbols *names);

/* The format has no escapes. This refuses a profile with a name that would not read back. */
MUST_CHECK struct error *text_check_names(const struct profile *profile,
                                          const struct symbols *names);

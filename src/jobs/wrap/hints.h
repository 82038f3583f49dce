/* What a call with -fmemory-profile-use needs before any block gets a hint. */
#pragma once

#include "base/warn.h"
#include "jobs/wrap/call.h"

MUST_CHECK struct error *add_hint_flags(struct compiler_call *call,
                                        const struct warnings *warnings);

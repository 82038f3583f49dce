/* Extended regular expressions, matched against spans. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#include <regex.h>

/* After a success, regfree() releases it. */
MUST_CHECK struct error *regex_compile(regex_t *regex, const char *pattern);

/* Whether any part of `text` matches. */
bool regex_matches(const regex_t *regex, struct span text);

/* POSIX extended regular expressions, of which any may match anywhere in a text. */
#pragma once

#include "base/error.h"
#include "base/regex.h"
#include "base/span.h"
#include "base/vector.h"

struct pattern_list VECTOR_OF(regex_t);

/* `list` is zeroed. */
MUST_CHECK struct error *pattern_list_compile(struct pattern_list *list, const char *const *texts,
                                              size_t count);

bool pattern_list_matches(const struct pattern_list *list, struct span text);

void pattern_list_destroy(struct pattern_list *list);

/* A compiler's command line: reading it, and adding to it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

struct word_list VECTOR_OF(const char *);

/* A list that ends in NULL, in place. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct compiler_call {
    struct word_list words;    /* the compiler and its arguments, as they will be run */
    struct word_list expanded; /* the same, with the words of @files in their place */
    const char *rustc;         /* the word that names rustc, or NULL for another compiler */
    struct arena memory;
};

/*
 * Borrows `argv`, which ends in NULL. An @file that is a pipe can be read only once, so the call
 * gets a copy in its place. One that cannot be read is for the compiler to judge.
 */
MUST_CHECK struct error *call_open(struct compiler_call *call, const char *const *argv);

/* Copies options into the call, after the others. `options` ends in NULL, or is NULL. */
MUST_CHECK struct error *call_add(struct compiler_call *call, const char *const *options);

/* The words with the `more` options added, and a NULL. The caller frees `argv->items`. */
MUST_CHECK struct error *call_command(const struct compiler_call *call, const char *const *more,
                                      struct word_list *argv);

/* Whether `word` fits a shell pattern, in which @(a|b), ?(a) and their kin work. */
bool word_fits(const char *word, const char *pattern);

/* The last argument that fits, or NULL. What clang only passes on, as after -Xlinker, is skipped.
 */
const char *call_find(const struct compiler_call *call, const char *pattern);

/* Whether the last of clang's -fNAME and -fno-NAME, which `pattern` matches, is the first kind. */
bool call_is_on(const struct compiler_call *call, const char *pattern);

/* The value if argument `i` is this option: "-o X" and "-oX", or "--emit X" and "--emit=X". */
const char *call_value_at(const struct compiler_call *call, size_t i, const char *option);

/* The last value of an option, or NULL. */
const char *call_value(const struct compiler_call *call, const char *option);

void compiler_call_destroy(struct compiler_call *call);

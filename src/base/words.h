/* The words of a command line, as an @file or a shell has them. */
#pragma once

#include "base/buffer.h"

/*
 * Moves the word that `text` starts with to `word`, by the rules of gcc's and LLVM's @files: white
 * space ends it, unless quotes or a backslash protect it.
 */
void word_take(struct span *text, struct buffer *word);

/* Appends `word`, in quotes if a shell would not read it as it is. */
void word_quote_for_shell(struct buffer *out, const char *word);

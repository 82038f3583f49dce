#pragma once

#include "cli/options.h"

/*
 * Appends `argument`, or for "@FILE" the words in that file. White space separates them, quotes
 * and backslashes protect it, and they may name further @files. As with gcc and LLVM, an argument
 * whose file does not exist stays as it is.
 */
MUST_CHECK struct error *response_file_expand(const char *argument, struct string_list *arguments);

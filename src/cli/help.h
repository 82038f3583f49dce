#pragma once

#include "base/span.h"
#include "cli/options.h"

/* `name` is an option without its dashes. All of LLVM's kinds of help print the same page. */
bool is_help_option(struct span name);

/* Answers --help and --version. */
void exit_if_information_option(struct span name, const struct command_line *line);

/* In LLVM's style, it starts with "LLVM version N". Returns the exit status. */
int print_version(void);

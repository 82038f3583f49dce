/* The subcommands of the program under the name llvm-cov. argv[0] is the subcommand's name. */
#pragma once

#include "base/error.h"

MUST_CHECK struct error *llvm_cov_export(int argc, char **argv);
MUST_CHECK struct error *llvm_cov_report(int argc, char **argv);
MUST_CHECK struct error *llvm_cov_show(int argc, char **argv);

/* Becomes a real llvm-cov, and returns only if there is none. */
MUST_CHECK struct error *llvm_cov_gcov(int argc, char **argv);

/* `argv` starts at the subcommand, and ends in NULL. Returns the exit status. */
int llvm_cov_main(int argc, char **argv);

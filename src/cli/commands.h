/* The subcommands, one file each. argv[0] is the subcommand's name; each returns an exit status. */
#pragma once

int merge_command(int argc, char **argv);
int show_command(int argc, char **argv);
int overlap_command(int argc, char **argv);
int order_command(int argc, char **argv);
int pgo_command(int argc, char **argv);
int run_command(int argc, char **argv);
int top_command(int argc, char **argv);
int check_command(int argc, char **argv);
int cov_command(int argc, char **argv);
int heap_command(int argc, char **argv);
int wrap_command(int argc, char **argv);
int build_step_command(int argc, char **argv);
int flags_command(int argc, char **argv);

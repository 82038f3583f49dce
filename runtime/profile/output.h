/*
 * Sinks that drain into files, and the runtime's messages. The sinks share one buffer, so only one
 * may be in use at a time, by the thread that holds the session.
 */
#pragma once

#include "common/text.h"
#include "profile/module.h"
#include "profile/sink.h"

#include <stdio.h>

/* Build systems look for these prefixes in a program's output. */
#define report_error(...) pmrt_message("LLVM Profile Error", __VA_ARGS__)
#define report_warning(...) pmrt_message("LLVM Profile Warning", __VA_ARGS__)
#define report_note(...) pmrt_message("LLVM Profile Note", __VA_ARGS__)

enum {
    OUTPUT_BUFFER_SIZE = 128 * 1024
};

/* The shared buffer. While no sink is in use, it may serve for reading. */
extern PMRT_LARGE uint8_t pmrt_output[OUTPUT_BUFFER_SIZE];

struct sink pmrt_file_sink(int fd, uint64_t offset);
struct sink pmrt_measuring_sink(void);
struct sink pmrt_pipe_sink(int fd);
struct sink pmrt_stream_sink(FILE *stream);

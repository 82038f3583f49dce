/* The two listings of `show --memory`, byte for byte as LLVM prints them. */
#pragma once

#include "heap/codec/raw_read.h"
#include "heap/model/hotness.h"

struct heap_raw_header_listing {
    uint64_t version;
    const struct heap_segment *segments;
    size_t segment_count;
};

/* For a profile that was symbolized with names, and keeps all fields. */
MUST_CHECK struct error *heap_yaml_write_raw(const struct heap_profile *profile,
                                             const struct heap_raw_header_listing *header,
                                             const char *path);

/* The form that heap_yaml_read() reads. `stored` is the summary in the file, if it has one. */
MUST_CHECK struct error *heap_yaml_write_indexed(const struct heap_profile *profile,
                                                 const struct heap_summary *stored,
                                                 const char *path);

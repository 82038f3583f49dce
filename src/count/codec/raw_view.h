/* One profile in a raw file, with its header checked and its sections found, but nothing decoded.
 */
#pragma once

#include "base/cursor.h"
#include "format/raw.h"

struct raw_view {
    struct raw_layout layout;
    struct raw_header header;
    uint64_t variant;
    struct span file;
    struct span binary_ids, records, counters, bitmap, names, vtables, vtable_names;

    /* Whether all functions lie `slide` higher than in the run that this one was compared with. */
    bool has_slide;
    uint64_t slide;
};

/*
 * Takes the profile at the cursor, and leaves the cursor, set to the profile's byte order, where
 * the value data starts.
 */
MUST_CHECK struct error *raw_view_take(struct cursor *in, struct raw_view *view);

/* Skips the zeros that may follow a profile. Returns whether more than zeros follow. */
bool raw_skip_padding(struct cursor *in);

/* A cursor over one of the view's sections, which reports offsets in the file. */
struct cursor raw_view_cursor(const struct raw_view *view, struct span section);

/* Equal for all runs of one binary, and quick. Different binaries rarely share one. */
uint64_t raw_view_fingerprint(const struct raw_view *view);

/*
 * Whether the two differ only in what differs between runs of one binary. If so, `finds_slide` has
 * it set the slide of `b`, which is found while the records are in the processor's cache anyway.
 */
bool raw_views_share_binary(const struct raw_view *a, struct raw_view *b, bool finds_slide);

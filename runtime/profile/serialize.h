/* Writes a raw profile, whole or in the parts that a pool keeps apart. */
#pragma once

#include "profile/value_data.h"

/* Counts to be written: those of the whole run, or of a stretch of it. */
struct tally {
    const uint8_t *counters; /* NULL for blank ones */
    const uint8_t *bitmap;   /* likewise */
    struct value_list values;
};

void pmrt_put_header(struct sink *sink, const struct raw_header *header);
/* The build id and the records. */
void pmrt_put_records(struct sink *sink, const struct module *module);
/* The counters and the bitmap, each padded to 8 bytes. */
void pmrt_put_counts(struct sink *sink, const struct module *module, const struct tally *tally);
/* The names, the vtables and their names. */
void pmrt_put_names(struct sink *sink, const struct module *module);
void pmrt_put_values(struct sink *sink, const struct module *module, struct value_list values);

void pmrt_put_profile(struct sink *sink, const struct module *module, const struct tally *tally);

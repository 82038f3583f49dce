/* Reading and writing sample profiles, in each of LLVM's encodings. */
#pragma once

#include "format/sample.h"
#include "sample/model/profile.h"

enum sample_encoding {
    SAMPLE_EXTENSIBLE,
    SAMPLE_BINARY,
    SAMPLE_TEXT,
    SAMPLE_GCC, /* read only */
};

/* By the magic number. Whatever has none counts as text. */
enum sample_encoding sample_encoding_of(struct span contents);

/*
 * Fills a zeroed profile, which borrows nothing and needs normalizing. `summary`, also zeroed, gets
 * the one that the file stores; it has no entries if there is none. After an error, both are fit
 * only for destroying.
 */
MUST_CHECK struct error *sample_read(struct span contents, struct sample_profile *profile,
                                     struct summary *summary);

/* A file as a compiler sees it: normalized, and with the stored summary or else a computed one. */
struct sample_file {
    struct sample_profile profile;
    struct summary summary;
};

/* Errors name the path. */
MUST_CHECK struct error *sample_file_load(struct sample_file *file, const char *path,
                                          const struct warnings *warnings);
void sample_file_destroy(struct sample_file *file);

struct sample_sections {
    VECTOR(struct sample_section) list; /* in the order for reading; each lies within the file */
    size_t header_size;
};

/* Reads just the header of an extensible profile. */
MUST_CHECK struct error *sample_sections_read(struct span contents,
                                              struct sample_sections *sections);
void sample_sections_destroy(struct sample_sections *sections);

struct sample_write_options {
    enum sample_encoding encoding;
    bool split;          /* keep functions without inlined callees apart; text marks them */
    uint64_t size_limit; /* leave out the coldest functions until the file fits; 0 for none */
    /* The rest are for the extensible encoding. */
    bool compress;
    bool md5;     /* implied by a name that is a bare MD5 */
    bool partial; /* tells the compiler that a function without samples need not be cold */
    bool vtables; /* implied by vtable counts */
};

/* Fills an empty buffer with a normalized profile, and warns of what the file leaves out. */
MUST_CHECK struct error *sample_write(const struct sample_profile *profile,
                                      const struct sample_write_options *options,
                                      const struct warnings *warnings, struct buffer *out);

/* The encodings behind sample/codec/codec.h, and the parts that the two binary ones share. */
#pragma once

#include "base/cursor.h"
#include "sample/codec/codec.h"

MUST_CHECK struct error *sample_text_read(struct span contents, struct sample_profile *profile);
MUST_CHECK struct error *sample_gcc_read(struct span contents, struct sample_profile *profile);
MUST_CHECK struct error *sample_binary_read(struct span contents, struct sample_profile *profile,
                                            struct summary *summary);
MUST_CHECK struct error *sample_extensible_read(struct span contents,
                                                struct sample_profile *profile,
                                                struct summary *summary);

MUST_CHECK struct error *sample_text_write(const struct sample_profile *profile, bool mark_flat,
                                           struct buffer *out);
MUST_CHECK struct error *sample_binary_write(const struct sample_profile *profile,
                                             struct buffer *out);
MUST_CHECK struct error *sample_extensible_write(const struct sample_profile *profile,
                                                 const struct sample_write_options *options,
                                                 struct buffer *out);

struct sample_decoder {
    struct cursor in;
    struct sample_profile *profile;
    struct sample_name_list names;
    VECTOR(struct sample_context) contexts;
    bool vtables;                  /* bodies end in vtable counts */
    struct sample_entries pending; /* a list whose length is not known yet */
};

void sample_decoder_destroy(struct sample_decoder *decoder);

/* The magic number and the version. */
MUST_CHECK struct error *sample_decode_start(struct cursor *in);
MUST_CHECK struct error *sample_decode_summary(struct cursor *in, struct summary *summary);
MUST_CHECK struct error *sample_decode_location(struct cursor *in, uint64_t *location);

/* Text up to a NUL. */
MUST_CHECK struct error *sample_decode_text(struct cursor *in, struct span *text);

/* `flags` are those of a name section. */
MUST_CHECK struct error *sample_decode_names(struct sample_decoder *decoder, uint64_t flags);
MUST_CHECK struct error *sample_decode_name(struct sample_decoder *decoder,
                                            const struct sample_name **name);

/* How a top-level function is named: by a context or by a name, for which `frame` makes room. */
MUST_CHECK struct error *sample_decode_context(struct sample_decoder *decoder,
                                               struct sample_frame *frame,
                                               struct sample_context *context);

/* To the end of the input. */
MUST_CHECK struct error *sample_decode_functions(struct sample_decoder *decoder);

/* The names that a profile's functions refer to. */
struct sample_name_table {
    struct sample_name_list list; /* sorted */
    uint32_t *places;             /* by a name's index, its place in `list` */
    bool has_vtables;
};

MUST_CHECK struct error *sample_name_table_build(struct sample_name_table *table,
                                                 const struct sample_profile *profile);
void sample_name_table_destroy(struct sample_name_table *table);

struct sample_encoder {
    struct buffer *out;
    const struct sample_name_table *names;
    bool vtables;
};

static inline void sample_encode_name(const struct sample_encoder *encoder,
                                      const struct sample_name *name)
{
    buffer_uleb128(encoder->out, encoder->names->places[name->index]);
}

static inline void sample_encode_location(struct buffer *out, uint64_t location)
{
    buffer_uleb128(out, sample_line(location));
    buffer_uleb128(out, sample_discriminator(location));
}

MUST_CHECK struct error *sample_encode_summary(const struct sample_profile *profile,
                                               struct buffer *out);

/* Each with a NUL after it. */
void sample_encode_texts(const struct sample_name_list *names, struct buffer *out);

/* `identity` is the place of the function's context or name in its table. */
MUST_CHECK struct error *sample_encode_function(const struct sample_encoder *encoder,
                                                uint64_t identity, const struct sample_body *body);

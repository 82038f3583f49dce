#include "count/codec/raw_part.h"

#include "count/codec/value_block.h"

static struct span what_there_is(struct span file, size_t start, struct raw_extent extent)
{
    const struct span rest = span_from(file, MIN(saturating_add(start, extent.offset), file.size));
    return span_slice(rest, 0, MIN(extent.size, rest.size));
}

/* raw_view_take() has decoded the header, if there is one, before it found the cut. */
static void clip_sections(struct raw_part *part, struct span file)
{
    struct raw_view *const view = &part->view;
    if (!view->header.magic) {
        *view = (struct raw_view){0};
        return;
    }
    struct raw_sections sections;
    raw_sections_locate(&sections, &view->header, &view->layout);
    view->file = file;
    view->binary_ids = what_there_is(file, part->start, sections.binary_ids);
    view->records = what_there_is(file, part->start, sections.records);
    view->counters = what_there_is(file, part->start, sections.counters);
    view->bitmap = what_there_is(file, part->start, sections.bitmap);
    view->names = what_there_is(file, part->start, sections.names);
    view->vtables = what_there_is(file, part->start, sections.vtables);
    view->vtable_names = what_there_is(file, part->start, sections.vtable_names);
}

static bool has_sites(const struct raw_layout *layout, const char *record)
{
    return raw_load(layout, record, layout->record.call_sites) ||
           raw_load(layout, record, layout->record.memop_sites) ||
           raw_load(layout, record, layout->record.vtable_sites);
}

struct error *raw_part_take(struct cursor *in, struct raw_part *part)
{
    *part = (struct raw_part){.start = in->offset};
    struct error *const error = raw_view_take(in, &part->view);
    if (error) {
        clip_sections(part, in->input);
        return error;
    }
    part->values = in->offset;
    const struct raw_view *const view = &part->view;
    for (size_t at = 0; at < view->records.size; at += view->layout.record_size) {
        if (!has_sites(&view->layout, view->records.data + at))
            continue;
        struct value_block block;
        TRY(value_block_take(in, true, &block));
        part->value_blocks++;
    }
    return NULL;
}

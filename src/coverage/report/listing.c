#include "coverage/report/listing.h"

/* Something that is listed below a line, between dividers. The kinds are in the order of display.
 */
struct inset {
    uint32_t line;
    enum {
        INSET_EXPANSION,
        INSET_INSTANTIATION,
        INSET_BRANCHES,
        INSET_MACRO_BRANCHES,
        INSET_DECISIONS
    } kind;
    uint32_t column; /* of an expansion */
    uint32_t order;
    size_t first, count; /* in the view's list of that kind */
    const struct instantiation *function;
};

struct listing_level {
    struct view view;
    VECTOR(struct inset) insets;
};

/* A view that is being written. */
struct frame {
    struct listing_level *level;
    size_t nesting;
    unsigned depth;
    const struct source_text *text;
    bool is_whole_file;
};

void listing_destroy(struct listing *listing)
{
    vector_for_each(level, &listing->levels) {
        if (*level) {
            view_destroy(&(*level)->view);
            vector_destroy(&(*level)->insets);
        }
        free(*level);
    }
    vector_destroy(&listing->levels);
    source_text_destroy(&listing->text);
}

static struct error *open_frame(struct listing *listing, size_t nesting, unsigned depth,
                                struct frame *frame)
{
    if (nesting == listing->levels.count)
        TRY_ALLOC(vector_push(&listing->levels, NULL));
    if (!listing->levels.items[nesting])
        TRY_ALLOC(listing->levels.items[nesting] = calloc(1, sizeof(struct listing_level)));
    *frame = (struct frame){listing->levels.items[nesting], nesting, depth, &listing->text, false};
    return NULL;
}

static struct error *find_text(struct listing *listing, const struct covered_file *file,
                               const struct source_text **text)
{
    *text = &listing->text;
    return file == listing->text_of ? NULL : source_shelf_get(listing->shelf, file, text);
}

/* Branches and decisions that follow each other on one line share an inset. */
static struct error *add_inset(struct listing_level *level, struct inset inset)
{
    struct inset *const last =
        level->insets.count ? &level->insets.items[level->insets.count - 1] : NULL;
    if (inset.kind >= INSET_BRANCHES && last && last->kind == inset.kind &&
        last->line == inset.line) {
        last->count++;
        return NULL;
    }
    inset.order = (uint32_t)level->insets.count;
    inset.count = 1;
    TRY_ALLOC(vector_push(&level->insets, inset));
    return NULL;
}

static struct error *add_expansions(struct listing *listing, struct listing_level *level)
{
    for (size_t i = 0; i < level->view.expansions.count; i++) {
        const struct view_expansion expansion = level->view.expansions.items[i];
        const uint32_t id = expansion.region->expanded_id;
        if (!expansion.function->mapping->files[id].region_count)
            continue;
        const struct source_text *text;
        TRY(find_text(listing, expansion.function->files[id], &text));
        const struct position start = expansion.region->extent.start;
        if (text)
            TRY(add_inset(level,
                          (struct inset){start.line, INSET_EXPANSION, start.column, .first = i}));
    }
    return NULL;
}

static struct error *add_instantiations(struct listing_level *level)
{
    vector_for_each(group, &level->view.groups)
        for (size_t i = 0; group->member_count > 1 && i < group->member_count; i++) {
            const struct mapping *const mapping = group->members[i]->mapping;
            const uint32_t line =
                mapping_file_extent(mapping, mapping->regions[0].file_id).end.line;
            TRY(add_inset(
                level, (struct inset){line, INSET_INSTANTIATION, .function = group->members[i]}));
        }
    return NULL;
}

static int by_display_order(const void *left, const void *right)
{
    const struct inset *const a = left, *const b = right;
    if (a->line != b->line)
        return COMPARE(a->line, b->line);
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->column != b->column ? COMPARE(a->column, b->column) : COMPARE(a->order, b->order);
}

static struct error *gather_insets(struct listing *listing, struct listing_level *level)
{
    const struct listing_options *const options = listing->writer.options;
    struct view *const view = &level->view;
    level->insets.count = 0;
    if (options->expansions)
        TRY(add_expansions(listing, level));
    if (options->instantiations)
        TRY(add_instantiations(level));
    for (size_t i = 0; options->branches && i < view->branches.count; i++)
        TRY(add_inset(level,
                      (struct inset){view->branches.items[i].line, INSET_BRANCHES, .first = i}));
    /* Our totals have a macro's branches where it is used, so they show there in any case. */
    if (options->branches && !options->expansions && !listing->coverage->rules.as_llvm) {
        view->macro_branches.count = 0;
        vector_for_each(expansion, &view->expansions)
            TRY(expansion_list_branches(*expansion, &view->macro_branches));
        for (size_t i = 0; i < view->macro_branches.count; i++)
            TRY(add_inset(level, (struct inset){view->macro_branches.items[i].line,
                                                INSET_MACRO_BRANCHES, .first = i}));
    }
    for (size_t i = 0; options->mcdc && i < view->decisions.count; i++)
        TRY(add_inset(level, (struct inset){view->decisions.items[i].extent.end.line,
                                            INSET_DECISIONS, .first = i}));
    vector_sort(&level->insets, by_display_order);
    return NULL;
}

static struct error *write_frame(struct listing *listing, const struct frame *frame);

static struct error *write_expansion(struct listing *listing, const struct frame *outer,
                                     struct view_expansion expansion)
{
    struct frame frame;
    TRY(open_frame(listing, outer->nesting + 1, outer->depth + 2, &frame));
    TRY(view_expansion(&frame.level->view, listing->coverage, expansion));
    TRY(find_text(listing, frame.level->view.file, &frame.text));
    return write_frame(listing, &frame);
}

static struct error *write_function(struct listing *listing, const struct instantiation *function,
                                    size_t nesting, unsigned depth)
{
    struct frame frame;
    TRY(open_frame(listing, nesting, depth, &frame));
    TRY(view_function(&frame.level->view, listing->coverage, function));
    TRY(find_text(listing, frame.level->view.file, &frame.text));
    if (!frame.text)
        return NULL;
    paint_heading(&listing->writer.painter, PAINT_CYAN, function->display_name, ":\n");
    return write_frame(listing, &frame);
}

static struct error *write_instantiation(struct listing *listing, const struct frame *outer,
                                         const struct instantiation *function)
{
    const struct painter *const painter = &listing->writer.painter;
    write_bars(&listing->writer, outer->depth + 1);
    buffer_char(painter->out, ' ');
    if (instantiation_count(function))
        return write_function(listing, function, outer->nesting + 1, outer->depth + 1);
    paint_start(painter, PAINT_RED);
    buffer_text(painter->out, "Unexecuted instantiation: ");
    paint_heading(painter, PAINT_NONE, function->display_name, "\n");
    paint_end(painter, PAINT_RED);
    return NULL;
}

static struct error *write_inset(struct listing *listing, const struct frame *frame,
                                 const struct inset *inset)
{
    const struct view *const view = &frame->level->view;
    const unsigned depth = frame->depth + 1;
    if (inset->kind == INSET_EXPANSION)
        return write_expansion(listing, frame, view->expansions.items[inset->first]);
    if (inset->kind == INSET_INSTANTIATION)
        return write_instantiation(listing, frame, inset->function);
    for (size_t i = inset->first; i < inset->first + inset->count; i++) {
        if (inset->kind == INSET_DECISIONS) {
            write_decision_lines(&listing->writer, &view->decisions.items[i], depth);
        } else if (inset->kind == INSET_BRANCHES) {
            const struct view_branch *const shown = &view->branches.items[i];
            write_branch_line(&listing->writer, shown, shown->branch->extent.start, depth);
        } else {
            const struct view_branch *const shown = &view->macro_branches.items[i];
            const struct region *const site =
                shown->function->mapping->files[shown->branch->file_id].site;
            if (site)
                write_branch_line(&listing->writer, shown, site->extent.start, depth);
        }
    }
    return NULL;
}

/* Writes the line and its insets, which start at `*next`. */
static struct error *write_line(struct listing *listing, const struct frame *frame,
                                const struct listed_line *line, size_t *next)
{
    const struct line_writer *const writer = &listing->writer;
    const struct inset *const insets = frame->level->insets.items;
    while (*next < frame->level->insets.count && insets[*next].line < line->number)
        ++*next;
    const size_t first = *next;
    while (*next < frame->level->insets.count && insets[*next].line == line->number)
        ++*next;
    write_source_line(writer, line, first < *next ? insets[first].column : 0, frame->depth);
    for (size_t i = first; i < *next; i++) {
        write_divider(writer, frame->depth);
        if (i > first && insets[i].kind == INSET_EXPANSION) {
            write_repeated_line(writer, line, insets[i].column, frame->depth);
            write_divider(writer, frame->depth);
        }
        TRY(write_inset(listing, frame, &insets[i]));
    }
    if (first < *next)
        write_divider(writer, frame->depth);
    return listing->drain(listing->context);
}

static void take_text(const struct listing *listing, const struct source_text *text,
                      struct listed_line *line)
{
    line->text = text->lines.items[line->number - 1];
    line->hidden_columns = line->number == 1 ? (uint32_t)text->bom_size : 0;
    if (listing->coverage->rules.as_llvm) {
        line->text.data -= line->hidden_columns;
        line->text.size += TAKE(line->hidden_columns);
    }
}

static struct error *write_frame(struct listing *listing, const struct frame *frame)
{
    TRY(gather_insets(listing, frame->level));
    const struct view *const view = &frame->level->view;
    if (!view->segments.count)
        return NULL;
    const struct segment *segment = view->segments.items;
    const struct segment *const end = segment + view->segments.count;
    size_t last = frame->text->lines.count, next_run = 0, next_inset = 0;
    if (!frame->is_whole_file)
        last = MIN(last, end[-1].start.line);
    struct listed_line line = {.number = frame->is_whole_file ? 1 : segment->start.line};
    for (; line.number <= last; line.number++) {
        take_text(listing, frame->text, &line);
        line.carried = segment > view->segments.items ? segment - 1 : NULL;
        line.segments = segment;
        while (segment < end && segment->start.line == line.number)
            segment++;
        line.segment_count = (size_t)(segment - line.segments);
        while (next_run < view->lines.count && view->lines.items[next_run].last < line.number)
            next_run++;
        const bool is_executable =
            next_run < view->lines.count && view->lines.items[next_run].first <= line.number;
        line.run = is_executable ? &view->lines.items[next_run] : NULL;
        TRY(write_line(listing, frame, &line, &next_inset));
    }
    return NULL;
}

static void write_title(const struct listing *listing)
{
    const struct painter *const painter = &listing->writer.painter;
    const struct listing_options *const options = listing->writer.options;
    if (options->title)
        paint_heading(painter, PAINT_CYAN, span_of(options->title), "\n");
    paint_heading(painter, PAINT_CYAN, SPAN("Coverage Report"), "\n");
    if (options->created_time)
        paint_heading(painter, PAINT_CYAN, span_of(options->created_time), "\n");
}

static struct error *check_length(struct listing *listing, const struct covered_file *file)
{
    uint32_t needed = 0;
    vector_for_each(function, &file->instantiations)
        for (uint32_t id = 0; id < (*function)->mapping->file_count; id++)
            if ((*function)->files[id] == file && (*function)->mapping->files[id].region_count) {
                const struct position end = mapping_file_extent((*function)->mapping, id).end;
                needed = MAX(needed, end.line - (end.column == 1));
            }
    if (needed <= listing->text.lines.count)
        return NULL;
    return source_shelf_note(
        listing->shelf,
        error_new(
            ERROR_MISMATCH,
            "%s has %zu line%s, but its mapping reaches line %u: it has changed since the build",
            file->local_path, listing->text.lines.count, plural(listing->text.lines.count),
            needed));
}

static bool is_listed_by_filter(const struct instantiation *function,
                                const struct covered_file *file)
{
    return function->files[0] == file && !function->is_filtered_out;
}

static struct error *write_whole_file(struct listing *listing, const struct covered_file *file,
                                      bool with_name, bool with_title, bool *is_shown)
{
    struct frame frame;
    TRY(open_frame(listing, 0, 0, &frame));
    TRY(view_file(&frame.level->view, listing->coverage, file));
    *is_shown = frame.level->view.segments.count;
    if (!*is_shown)
        return NULL;
    if (with_title)
        write_title(listing);
    if (with_name)
        paint_heading(&listing->writer.painter, PAINT_CYAN, file->path, ":\n");
    frame.is_whole_file = true;
    return write_frame(listing, &frame);
}

struct error *listing_write(struct listing *listing, const struct covered_file *file,
                            bool with_name, bool with_title, bool *is_shown)
{
    const bool is_filtered = listing->writer.options->has_function_filter;
    *is_shown = !is_filtered;
    vector_for_each(function, &file->instantiations)
        *is_shown |= is_listed_by_filter(*function, file);
    listing->text_of = NULL;
    if (*is_shown)
        TRY(source_shelf_load(listing->shelf, file, &listing->text, is_shown));
    if (!*is_shown)
        return NULL;
    listing->text_of = file;
    TRY(check_length(listing, file));

    if (!is_filtered)
        TRY(write_whole_file(listing, file, with_name, with_title, is_shown));
    else if (with_title)
        write_title(listing);
    vector_for_each(function, &file->instantiations)
        if (is_filtered && is_listed_by_filter(*function, file))
            TRY(write_function(listing, *function, 0, 0));
    if (*is_shown)
        buffer_char(listing->writer.painter.out, '\n');
    return buffer_check(listing->writer.painter.out);
}

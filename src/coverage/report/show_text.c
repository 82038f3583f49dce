#include "coverage/report/show_text.h"

#include "base/folder.h"
#include "base/parallel.h"
#include "coverage/report/listing.h"
#include "coverage/report/llvm_table.h"
#include "coverage/report/ordered_output.h"
#include "coverage/report/output_paths.h"

struct text_show {
    const struct coverage *coverage;
    const struct covered_file_list *files;
    const struct listing_options *options;
    const char *folder;
    bool has_colour;
    struct source_shelf shelf;
    struct output_paths paths; /* one for each file, and then those of the indexes */
    struct buffer index;
};

static void text_show_destroy(struct text_show *show)
{
    source_shelf_destroy(&show->shelf);
    output_paths_destroy(&show->paths);
    buffer_destroy(&show->index);
}

static struct painter painter_for(const struct text_show *show, struct buffer *out)
{
    return (struct painter){out, show->coverage->rules, show->has_colour};
}

static struct listing listing_for(struct text_show *show, struct buffer *out)
{
    const struct coverage *const coverage = show->coverage;
    const bool sums_bytes =
        coverage->rules.as_llvm && coverage->rules.release != COVERAGE_RELEASE_22;
    return (struct listing){
        .writer = {painter_for(show, out), show->options,
                   show->options->binary_counters || (coverage->is_single_byte && !sums_bytes)},
        .coverage = coverage,
        .shelf = &show->shelf};
}

static struct error *drain_part(void *part)
{
    return output_part_drain(part);
}

static struct error *print_file(void *context, size_t index, struct output_part *part)
{
    struct text_show *const show = context;
    AUTO(listing) listing = listing_for(show, &part->text);
    listing.drain = drain_part;
    listing.context = part;
    bool is_shown;
    return listing_write(&listing, show->files->items[index], show->files->count != 1, false,
                         &is_shown);
}

static struct error *save(const struct text_show *show, struct span relative,
                          const struct buffer *text)
{
    AUTO(buffer) path = {0};
    buffer_printf(&path, "%s/", show->folder);
    buffer_span(&path, relative);
    buffer_char(&path, '\0');
    TRY(buffer_check(&path));
    TRY(folder_make_parents(path.data));
    return file_replace_with_buffer(path.data, text);
}

static struct error *keep_all(void *context)
{
    return buffer_check(context);
}

static struct error *save_file(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct text_show *const show = context;
    AUTO(buffer) text = {0};
    AUTO(listing) listing = listing_for(show, &text);
    listing.drain = keep_all;
    listing.context = &text;
    bool is_shown;
    TRY(listing_write(&listing, show->files->items[index], true, true, &is_shown));
    return is_shown ? save(show, show->paths.given.items[index], &text) : NULL;
}

static struct error *save_folder_index(void *context, struct span folder)
{
    struct text_show *const show = context;
    const struct painter painter = painter_for(show, &show->index);
    paint_footer(&painter);
    AUTO(buffer) name = {0};
    buffer_span(&name, folder);
    buffer_text(&name, "index");
    TRY(buffer_check(&name));
    TRY(output_paths_add(&show->paths, buffer_contents(&name), ".txt"));
    return save(show, show->paths.given.items[show->paths.given.count - 1], &show->index);
}

static struct error *save_all(struct text_show *show)
{
    const struct covered_file_list *const files = show->files;
    vector_for_each(file, files)
        TRY(output_paths_add(&show->paths, (*file)->path, ".txt"));
    const struct painter painter = painter_for(show, &show->index);
    if (show->options->directory_coverage && files->count > 1) {
        TRY(llvm_tables_of_folders(&painter, show->coverage, files, show->options,
                                   save_folder_index, show));
    } else {
        TRY(llvm_table_of_files(&painter, show->coverage, files, show->options));
        paint_footer(&painter);
    }
    TRY(save(show, SPAN("index.txt"), &show->index));
    return parallel_for(files->count, parallel_width(show->coverage->threads, files->count),
                        save_file, show);
}

struct error *coverage_show_text(const struct coverage *coverage,
                                 const struct covered_file_list *files,
                                 const struct listing_options *options, const char *folder,
                                 bool has_colour, const struct warnings *warnings)
{
    AUTO(text_show) show = {coverage, files, options, folder, .has_colour = has_colour};
    TRY(folder ? save_all(&show)
               : ordered_output_write("-", files->count, coverage->threads, print_file, &show));
    source_shelf_warn(&show.shelf, warnings);
    return NULL;
}

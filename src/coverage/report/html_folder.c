/* The report as a folder of pages, at the paths where llvm-cov puts them and its clients link to.
 */
#include "base/folder.h"
#include "coverage/report/html_source.h"
#include "coverage/report/output_paths.h"

#include <unistd.h>

struct file_page {
    struct html_writer *writer;
    struct html_file *file;
    const char *root;
    struct error *error;
};

/* A page's place in the folder. Both texts end in a NUL. */
struct place {
    struct buffer path; /* to write it to */
    struct buffer root; /* the way from there to the output folder */
};

static void place_destroy(struct place *place)
{
    buffer_destroy(&place->path);
    buffer_destroy(&place->root);
}

/* Also makes the folders on the way, and removes the page of an earlier report. */
static struct error *prepare_place(const struct html_report *report, struct span page,
                                   struct place *place)
{
    buffer_printf(&place->path, "%s/", report->options.output_dir);
    buffer_span(&place->path, page);
    buffer_char(&place->path, '\0');
    for (size_t i = 0; i < page.size; i++)
        if (page.data[i] == '/')
            buffer_text(&place->root, "../");
    buffer_char(&place->root, '\0');
    TRY(buffer_check(&place->path));
    TRY(buffer_check(&place->root));
    /* ext4 waits for the disk when a file is renamed over another, which would double the time. */
    unlink(place->path.data);
    return folder_make_parents(place->path.data);
}

static void produce_file_page(void *context, struct file_stream *stream)
{
    struct file_page *const page = context;
    struct html_writer *const writer = page->writer;
    writer->stream = stream;
    writer->out = &stream->buffer;
    html_begin(writer->report, page->root, page->file, writer->out);
    buffer_text(writer->out, "<div id=\"files\">\n");
    page->error = html_file_section(writer, page->file, page->root);
    buffer_text(writer->out, "</div>\n");
    html_end(writer->report, page->root, writer->out);
    stream->buffer.failed |= page->error != NULL; /* so that half a page is not kept */
}

static struct error *write_file_page(struct html_writer *writer, struct html_file *file)
{
    AUTO(place) place = {0};
    TRY(prepare_place(writer->report, file->page_path, &place));
    struct file_page page = {writer, file, place.root.data, NULL};
    struct error *const error = file_replace_with_stream(place.path.data, produce_file_page, &page);
    if (!page.error)
        return error;
    error_free(error);
    return page.error;
}

static struct error *write_index(const struct html_report *report, struct span page,
                                 const struct html_file *first, size_t count)
{
    AUTO(place) place = {0};
    TRY(prepare_place(report, page, &place));
    AUTO(buffer) out = {0};
    html_begin(report, place.root.data, NULL, &out);
    TRY(html_index(report, first, count, place.root.data, &out));
    html_end(report, place.root.data, &out);
    return file_replace_with_buffer(place.path.data, &out);
}

/* Each folder from the common one down gets an index, unless a source named "index" has its path.
 */
static struct error *write_folder_indexes(const struct html_report *report,
                                          const struct output_paths *taken)
{
    AUTO(buffer) page = {0};
    const struct html_file *const files = report->files.items;
    for (size_t i = 0; i < report->files.count; i++) {
        const struct span path = files[i].covered->path;
        const size_t done = i ? common_folder_size(files[i - 1].covered->path, path) : 0;
        for (size_t size = MAX(done + 1, report->common_folder.size); size <= path.size; size++) {
            if (path.data[size - 1] != '/')
                continue;
            const struct span folder = span_slice(path, 0, size);
            size_t end = i + 1;
            while (end < report->files.count && span_starts_with(files[end].covered->path, folder))
                end++;
            page.size = 0;
            output_path_append(&page, folder);
            buffer_text(&page, "index.html");
            TRY(buffer_check(&page));
            if (!output_paths_contain(taken, buffer_contents(&page)))
                TRY(write_index(report, buffer_contents(&page), &files[i], end - i));
        }
    }
    return NULL;
}

static struct error *write_shared_file(const struct html_report *report, const char *name,
                                       void (*write)(const struct page *, struct buffer *))
{
    AUTO(place) place = {0};
    TRY(prepare_place(report, span_of(name), &place));
    AUTO(buffer) out = {0};
    const struct page page = html_page(report, NULL);
    write(&page, &out);
    return file_replace_with_buffer(place.path.data, &out);
}

struct error *html_write_folder(struct html_report *report)
{
    AUTO(output_paths) taken = {0};
    vector_for_each(file, &report->files) {
        TRY(output_paths_add(&taken, file->covered->path, ".html"));
        file->page_path = taken.given.items[taken.given.count - 1];
    }
    TRY(write_shared_file(report, PAGE_STYLE_FILE, page_style));
    TRY(write_shared_file(report, PAGE_SCRIPT_FILE, page_script));
    TRY(html_for_each_file(report, write_file_page));
    TRY(write_index(report, SPAN("index.html"), report->files.items, report->files.count));
    return report->listing.directory_coverage ? write_folder_indexes(report, &taken) : NULL;
}

/* The text that `profmill cov` reads: a patch, a baseline, and the markers in a source. */
#include "coverage/codec/diff_read.h"
#include "coverage/codec/lcov_read.h"
#include "coverage/codec/markers.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span text = {(const char *)data, size};
    AUTO(patch) patch = {0};
    if (succeeded(diff_read(text, &patch))) {
        vector_for_each(file, &patch.files) {
            AUTO(line_set) lines = {0};
            succeeded(patched_file_new_lines(file, &lines));
            line_set_contains(&lines, patched_file_follow(file, 3));
        }
    }
    AUTO(tracefile) tracefile = {0};
    if (succeeded(lcov_read(text, &tracefile)))
        vector_for_each(file, &tracefile.files)
            for (size_t i = 1; i < file->lines.count; i++)
                if (file->lines.items[i - 1].line >= file->lines.items[i].line)
                    abort();
    AUTO(markers) markers = {0};
    succeeded(markers_read(text, "source", &(struct warnings){0}, &markers));
    return 0;
}

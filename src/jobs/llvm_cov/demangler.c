#include "jobs/llvm_cov/demangler.h"

#include "base/file.h"
#include "jobs/process.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static struct error *write_names(const struct coverage *coverage, int descriptor)
{
    struct file_stream stream = {.descriptor = descriptor};
    vector_for_each(function, &coverage->instantiations) {
        buffer_span(&stream.buffer, (*function)->name);
        buffer_char(&stream.buffer, '\n');
        file_stream_drain(&stream);
    }
    file_stream_flush(&stream);
    buffer_destroy(&stream.buffer);
    if (stream.failure || lseek(descriptor, 0, SEEK_SET) != 0)
        return error_system(stream.failure ? stream.failure : errno, "the demangler's input");
    return NULL;
}

/* The lines that are not empty, copied into the coverage. */
static struct error *read_names(struct coverage *coverage, int descriptor, struct span **names,
                                size_t *count)
{
    if (lseek(descriptor, 0, SEEK_SET) != 0)
        return error_system(errno, "the demangler's output");
    AUTO(file) output = {0};
    TRY(file_load_descriptor(&output, descriptor, "the demangler's output"));
    struct span rest = arena_copy_span(&coverage->arena, output.contents);
    TRY_ALLOC(rest.data);
    AUTO_VECTOR(struct span) lines = {0};
    for (struct span line; rest.size;) {
        span_cut(&rest, '\n', &line);
        if (line.size)
            TRY_ALLOC(vector_push(&lines, span_trim(line)));
    }
    *count = lines.count;
    *names = TAKE(lines.items);
    return NULL;
}

struct error *coverage_run_demangler(struct coverage *coverage, const char *const *argv,
                                     const struct warnings *warnings)
{
    CLEANUP(close_descriptor) const int input = memfd_create("names", MFD_CLOEXEC);
    CLEANUP(close_descriptor) const int output = memfd_create("demangled", MFD_CLOEXEC);
    if (input < 0 || output < 0)
        return error_system(errno, "cannot make files for the demangler");
    TRY(write_names(coverage, input));
    int status;
    TRY(error_context(
        process_run(argv, (struct process_streams){input, output, STDERR_FILENO}, &status),
        "the demangler"));
    AUTO_FREE struct span *names = NULL;
    size_t count = 0;
    TRY(read_names(coverage, output, &names, &count));
    if (status != 0)
        warning(warnings, "the demangler %s ended with status %d; names stay mangled", argv[0],
                status);
    else if (count != coverage->instantiations.count)
        warning(warnings, "the demangler %s gave %zu lines for %zu names; names stay mangled",
                argv[0], count, coverage->instantiations.count);
    else
        for (size_t i = 0; i < count; i++)
            coverage->instantiations.items[i]->display_name = names[i];
    return NULL;
}

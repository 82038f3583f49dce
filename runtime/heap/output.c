/* The output buffer. */
#include "heap/output.h"

#include "common/files.h"
#include "common/text.h"
#include "heap/next.h"

void pmh_output_flush(struct output *output)
{
    if (!output->error)
        output->error = pmrt_write(output->fd, output->buffer, output->used);
    output->used = 0;
}

void pmh_output_write(void *destination, const void *bytes, size_t size)
{
    struct output *output = destination;
    for (size_t done = 0; done < size;) {
        const size_t part = smaller(size - done, sizeof output->buffer - output->used);
        pmh_next.memcpy(output->buffer + output->used, (const char *)bytes + done, part);
        done += part;
        output->used += part;
        if (output->used == sizeof output->buffer)
            pmh_output_flush(output);
    }
}

void pmh_output_print(struct output *output, const char *format, ...)
{
    if (output->used > sizeof output->buffer / 2)
        pmh_output_flush(output);
    struct pmrt_text text = pmrt_text_in(output->buffer + output->used, sizeof output->buffer / 2);
    va_list arguments;
    va_start(arguments, format);
    pmrt_vappend(&text, format, arguments);
    va_end(arguments);
    output->used += text.length;
}

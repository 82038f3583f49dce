/* The library links terminal.c and must not read the environment, so this stands apart. */
#include "output/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>

enum {
    USUAL_WIDTH = 80
};

static struct span variable(const char *name)
{
    const char *const value = getenv(name);
    return span_trim(span_of(value ? value : ""));
}

struct terminal terminal_of(int descriptor)
{
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0)
        return (struct terminal){0};
    uint64_t width;
    if (!span_to_u64(variable("COLUMNS"), 10, &width) || width == 0)
        width = size.ws_col ? size.ws_col : USUAL_WIDTH;
    return (struct terminal){width, variable("NO_COLOR").size == 0 &&
                                        !span_equal(variable("TERM"), SPAN("dumb"))};
}

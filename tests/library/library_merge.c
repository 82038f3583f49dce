/*
 * `profmill merge`, through the library: library_merge OUTPUT FLAGS LLVM BINARY INPUTS..., where
 * BINARY may be empty. It prints each heap site.
 */
#include <profmill/profmill.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void check(struct pm_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "error %d: %s\n", (int)pm_error_code(error), pm_error_message(error));
    _Exit(EXIT_FAILURE);
}

static void print_warning(void *stream, const char *message)
{
    fprintf(stream, "warning: %s\n", message);
}

static void print_sites(const struct pm_profile *profile)
{
    struct pm_heap_site site = {.size = sizeof(site)};
    for (size_t i = 0; pm_profile_heap_site(profile, i, &site); i++) {
        printf("%" PRIu64 " %" PRIu64, site.allocations, site.bytes);
        struct pm_frame frame = {.size = sizeof(frame)};
        while (pm_profile_next_frame(profile, &site.stack, &frame))
            printf(" %s:%" PRIu32 "%s", frame.function ?: "?", frame.line_offset,
                   frame.is_inline ? ":inline" : "");
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    const struct pm_read_options reading = {
        .size = sizeof(reading),
        .binaries = (const char *const *)&argv[4],
        .binary_count = *argv[4] != '\0',
        .warn = print_warning,
        .warn_context = stderr,
    };
    struct pm_merger *merger;
    check(pm_merger_create(&reading, &merger));
    for (int i = 5; i < argc; i++)
        check(pm_merger_add(merger, argv[i], 1));
    struct pm_profile *profile;
    check(pm_merger_finish(merger, &profile));
    pm_merger_free(merger);
    print_sites(profile);
    const struct pm_write_options writing = {
        .size = sizeof(writing),
        .flags = (uint32_t)strtoul(argv[2], NULL, 10),
        .llvm_version = (uint32_t)strtoul(argv[3], NULL, 10),
        .warn = print_warning,
        .warn_context = stderr,
    };
    check(pm_profile_write(profile, argv[1], &writing));
    pm_profile_free(profile);
    return EXIT_SUCCESS;
}

/* Merges profiles into OUTPUT, and prints the hottest function and the biggest allocation site. */
#include <profmill/profmill.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void check(struct pm_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "error: %s\n", pm_error_message(error));
    pm_error_free(error);
    exit(EXIT_FAILURE);
}

static void print_warning(void *stream, const char *message)
{
    fprintf(stream, "warning: %s\n", message);
}

static void print_hottest_function(const struct pm_profile *profile)
{
    const char *name = NULL;
    uint64_t highest = 0;
    struct pm_function function = {.size = sizeof(function)};
    for (size_t i = 0; pm_profile_function(profile, i, &function); i++) {
        for (size_t j = 0; j < function.counter_count; j++) {
            if (function.counters[j] > highest) {
                highest = function.counters[j];
                name = function.name;
            }
        }
    }
    if (name)
        printf("%s has the highest count, %" PRIu64 "\n", name, highest);
}

static void print_biggest_site(const struct pm_profile *profile)
{
    struct pm_heap_site site = {.size = sizeof(site)}, biggest = site;
    for (size_t i = 0; pm_profile_heap_site(profile, i, &site); i++)
        if (site.bytes > biggest.bytes)
            biggest = site;
    if (biggest.bytes)
        printf("%" PRIu64 " bytes were allocated\n", biggest.bytes);
    struct pm_frame frame = {.size = sizeof(frame)};
    while (pm_profile_next_frame(profile, &biggest.stack, &frame))
        printf("  in %s\n", frame.function ? frame.function : "a function without a name");
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: %s OUTPUT PROFILES... (libprofmill %s)\n", argv[0], pm_version());
        return EXIT_FAILURE;
    }
    const struct pm_read_options reading = {
        .size = sizeof(reading), .warn = print_warning, .warn_context = stderr};
    struct pm_merger *merger;
    check(pm_merger_create(&reading, &merger));
    for (int i = 2; i < argc; i++)
        check(pm_merger_add(merger, argv[i], 1));
    struct pm_profile *profile;
    check(pm_merger_finish(merger, &profile));
    pm_merger_free(merger);

    print_hottest_function(profile);
    print_biggest_site(profile);

    const struct pm_write_options writing = {
        .size = sizeof(writing), .warn = print_warning, .warn_context = stderr};
    check(pm_profile_write(profile, argv[1], &writing));
    pm_profile_free(profile);
    return EXIT_SUCCESS;
}

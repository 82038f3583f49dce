/* Opens a file as a list of objects of any format, and reads each section that has a role. */
#include "base/hash.h"
#include "object/object_list.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct error *read_all(const char *path, const char *architecture)
{
    static volatile uint64_t sum;
    AUTO(object_list) list = {0};
    TRY(object_list_open(&list, path, architecture, &(struct warnings){0}));
    vector_for_each(object, &list.objects) {
        sum += hash_span(object->build_id);
        /* A sanitizer does not watch a mapped file, so the bounds are checked here. */
        vector_for_each(section, &object->sections)
            if (section->stored.size && !object->owns_contents &&
                (section->stored.data < list.contents.data ||
                 section->stored.data + section->stored.size >
                     list.contents.data + list.contents.size))
                abort();
        for (enum section_role role = 0; role < SECTION_ROLE_COUNT; role++) {
            struct span contents;
            TRY(object_file_read(object, role, &contents));
            sum += hash_span(contents);
        }
    }
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int descriptor = memfd_create("object", 0);
    if (descriptor < 0 || write(descriptor, data, size) != (ssize_t)size)
        abort();
    char path[32];
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    error_free(read_all(path, NULL));
    error_free(read_all(path, "arm64"));
    close(descriptor);
    return 0;
}

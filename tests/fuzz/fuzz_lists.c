/* The lists that merge reads: of inputs, and of names to remap. */
#include "common/inputs.h"
#include "common/remapping.h"
#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A list may name folders, and these would have the target walk the machine's. */
    if (memchr(data, '/', size) || memmem(data, size, "..", 2))
        return -1;
    const int descriptor = memfd_create("list", 0);
    if (descriptor < 0 || write(descriptor, data, size) != (ssize_t)size)
        abort();
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);

    AUTO(inputs) inputs = {0};
    if (succeeded(inputs_add_list(&inputs, path)))
        vector_for_each(input, &inputs.files)
            if (input->weight == 0 || input->path[0] == '\0')
                abort();
    AUTO(remapping) remapping = {0};
    succeeded(remapping_load(&remapping, path));
    close(descriptor);
    return 0;
}

#include "coverage/model/mapping.h"

struct extent mapping_file_extent(const struct mapping *mapping, uint32_t file_id)
{
    const struct mapping_file *const file = &mapping->files[file_id];
    const struct region *const regions = &mapping->regions[file->first_region];
    struct extent extent = regions[0].extent;
    for (size_t i = 1; i < file->region_count; i++)
        if (position_key(regions[i].extent.end) > position_key(extent.end))
            extent.end = regions[i].extent.end;
    return extent;
}

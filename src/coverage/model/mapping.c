#include "coverage/model/mapping.h"

struct extent mapping_file_body(const struct mapping *mapping, uint32_t file_id)
{
    const struct mapping_file *const file = &mapping->files[file_id];
    const struct region *const regions = &mapping->regions[file->first_region];
    struct extent body = regions[0].extent;
    for (size_t i = 1; i < file->region_count; i++)
        if (position_key(regions[i].extent.end) > position_key(body.end))
            body = regions[i].extent;
    return body;
}

struct extent mapping_file_extent(const struct mapping *mapping, uint32_t file_id)
{
    const struct region *const first = &mapping->regions[mapping->files[file_id].first_region];
    return (struct extent){first->extent.start, mapping_file_body(mapping, file_id).end};
}

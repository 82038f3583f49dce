#include "jobs/run/stored_profile.h"

#include "jobs/run/caller.h"

enum {
    GROUP = 64
};

/* A call of fork or exec, and a function that may hold it. Each call also has a row of size 0. */
struct call_site {
    uint64_t address;
    struct image_function function;
};

static struct error *overwritten(void)
{
    return error_new(ERROR_MALFORMED, "a process has overwritten the shared memory");
}

/* Replaces what `buffer` holds from `keep` on. */
static struct error *read_into(struct buffer *buffer, size_t keep, const struct store *store,
                               uint64_t offset, uint64_t size)
{
    if (size > store->header->used)
        return overwritten();
    buffer->size = keep;
    char *const room = buffer_extend(buffer, size);
    TRY_ALLOC(room);
    return store_read(store, offset, room, size);
}

static void image_destroy(struct loaded_image *image)
{
    buffer_destroy(&image->raw);
    buffer_destroy(&image->no_values);
    buffer_destroy(&image->base);
    vector_destroy(&image->functions);
    vector_destroy(&image->call_sites);
    *image = (struct loaded_image){0};
}

static struct span_place place_of(const struct raw_view *view, struct span section)
{
    return (struct span_place){(size_t)(section.data - view->file.data), section.size};
}

static struct error *load_image(struct loaded_image *image, const struct store *store,
                                struct store_block block)
{
    if (block.size < sizeof(image->head))
        return overwritten();
    TRY(store_read(store, block.offset, &image->head, sizeof(image->head)));
    image->head.path[sizeof(image->head.path) - 1] = '\0';
    TRY(read_into(&image->raw, 0, store, block.offset + sizeof(image->head),
                  block.size - sizeof(image->head)));
    struct cursor in = cursor_of(buffer_contents(&image->raw));
    struct raw_view view;
    TRY(raw_view_take(&in, &view));
    image->counters = place_of(&view, view.counters);
    image->bitmap = place_of(&view, view.bitmap);
    image->values = in.offset;
    image->version = view.variant;
    buffer_span(&image->no_values, span_from(view.file, in.offset));
    TRY(buffer_check(&image->no_values));
    image->offset = block.offset;
    return NULL;
}

static struct error *find_image(struct profile_builder *builder, const struct store *store,
                                uint32_t number, struct loaded_image **image)
{
    const struct store_block block = store_block_at(store, number);
    for (*image = builder->images; *image < builder->images + KEPT_IMAGES; ++*image)
        if (block.offset && (*image)->offset == block.offset)
            return NULL;
    *image = &builder->images[builder->next++ % KEPT_IMAGES];
    image_destroy(*image);
    return load_image(*image, store, block);
}

static struct error *load_functions(struct loaded_image *image)
{
    if (image->functions.count > 0)
        return NULL;
    struct cursor in = cursor_of(buffer_contents(&image->raw));
    struct raw_view view;
    TRY(raw_view_take(&in, &view));
    return image_functions_load(&image->functions, &view, image->head.path);
}

static char blank_of(const struct loaded_image *image)
{
    return image->version & VARIANT_BYTE_COVERAGE ? (char)0xff : 0;
}

static bool is_blank(const char *counters, size_t size, char blank)
{
    return size == 0 || (counters[0] == blank && memcmp(counters, counters + 1, size - 1) == 0);
}

/* Fills `builder->inherited` with the base plus the patch. */
static struct error *load_inherited(struct profile_builder *builder, struct loaded_image *image,
                                    const struct store *store, uint64_t offset,
                                    const struct stored_counts *entry)
{
    const size_t size = image->counters.size;
    const struct store_block base = store_block_at(store, entry->base);
    if (base.offset && image->base_offset != base.offset) {
        image->base_offset = 0;
        TRY(read_into(&image->base, 0, store, base.offset, size));
        image->base_offset = base.offset;
    }
    builder->inherited.size = 0;
    if (base.offset)
        buffer_span(&builder->inherited, buffer_contents(&image->base));
    else
        buffer_repeat(&builder->inherited, blank_of(image), size);
    TRY(buffer_check(&builder->inherited));

    if (entry->patch_count > entry->counters / sizeof(struct counter_change))
        return overwritten();
    TRY_ALLOC(vector_reserve(&builder->patch, entry->patch_count));
    builder->patch.count = entry->patch_count;
    TRY(store_read(store, offset + sizeof(*entry), builder->patch.items,
                   entry->patch_count * sizeof(struct counter_change)));
    const size_t counter_size = raw_counter_size(image->version);
    vector_for_each(change, &builder->patch)
        if (change->offset >= size || change->offset % counter_size != 0)
            return overwritten();
    apply_counter_changes((uint8_t *)builder->inherited.data, image->version, builder->patch.items,
                          builder->patch.count);
    return NULL;
}

static void add_counters(const struct loaded_image *image, char *sum, const char *added,
                         size_t size)
{
    if (image->version & VARIANT_BYTE_COVERAGE)
        for (size_t at = 0; at < size; at++)
            sum[at] = (char)(sum[at] & added[at]);
    else
        for (size_t at = 0; at < size; at += 8)
            store_u64(sum + at, load_u64(sum + at) + load_u64(added + at));
}

/* A function's timestamp is that of its first call, which may have come before the fork. */
static void add_function_counters(const struct loaded_image *image, char *sum, const char *added,
                                  size_t size)
{
    const size_t timestamp = image->version & VARIANT_TEMPORAL && size >= 8 ? 8 : 0;
    if (!is_blank(added, timestamp, blank_of(image)))
        memcpy(sum, added, timestamp);
    add_counters(image, sum + timestamp, added + timestamp, size - timestamp);
}

/* Skips whole groups of functions whose counters are all blank. */
static const struct image_function *skip_unchanged(const struct loaded_image *image,
                                                   const struct image_function *function)
{
    const struct image_function *const end = image->functions.items + image->functions.count;
    const char *const counters = image->raw.data + image->counters.offset;
    while (end - function > GROUP &&
           is_blank(counters + function->offset,
                    function[GROUP].offset + function[GROUP].size - function->offset,
                    blank_of(image)))
        function += GROUP;
    return function;
}

/* A weak function may have several records on the same counters. */
static void add_inherited_by_function(struct loaded_image *image, const char *inherited,
                                      bool only_changed)
{
    char *const counters = image->raw.data + image->counters.offset;
    const struct image_function *const first = image->functions.items;
    size_t done = 0;
    for (const struct image_function *at = first; at < first + image->functions.count; at++) {
        if (only_changed && (at - first) % GROUP == 0)
            at = skip_unchanged(image, at);
        if (at->offset < done ||
            (only_changed && is_blank(counters + at->offset, at->size, blank_of(image))))
            continue;
        add_function_counters(image, counters + at->offset, inherited + at->offset, at->size);
        done = at->offset + at->size;
    }
}

static struct error *look_up_call_site(struct loaded_image *image, uint64_t address)
{
    vector_for_each(site, &image->call_sites)
        if (site->address == address)
            return NULL;
    struct cursor in = cursor_of(buffer_contents(&image->raw));
    struct raw_view view;
    TRY(raw_view_take(&in, &view));
    AUTO_FREE struct name_hashes hashes = {0};
    TRY(caller_find(&view, image->head.path, address, &hashes));
    TRY_ALLOC(vector_push(&image->call_sites, (struct call_site){.address = address}));
    vector_for_each(hash, &hashes)
        vector_for_each(function, &image->functions)
            if (function->name_md5 == *hash)
                TRY_ALLOC(
                    vector_push(&image->call_sites, ((struct call_site){address, *function})));
    return NULL;
}

/* Call this last: the function is blank only if the child has not added it anyway. */
static struct error *add_caller(struct loaded_image *image, const char *inherited, uint64_t address)
{
    TRY(look_up_call_site(image, address));
    char *const counters = image->raw.data + image->counters.offset;
    vector_for_each(site, &image->call_sites) {
        const struct image_function *const function = &site->function;
        if (site->address == address &&
            is_blank(counters + function->offset, function->size, blank_of(image)))
            memcpy(counters + function->offset, inherited + function->offset, function->size);
    }
    return NULL;
}

static bool ran_function_with_sites(const struct loaded_image *image)
{
    const char *const counters = image->raw.data + image->counters.offset;
    vector_for_each(function, &image->functions)
        if (function->has_sites &&
            !is_blank(counters + function->offset, function->size, blank_of(image)))
            return true;
    return false;
}

static struct error *load_values(struct loaded_image *image, const struct store *store,
                                 uint64_t offset)
{
    if (offset) {
        uint64_t size;
        TRY(store_read(store, offset, &size, sizeof(size)));
        return read_into(&image->raw, image->values, store, offset + sizeof(size), size);
    }
    image->raw.size = image->values;
    buffer_span(&image->raw, buffer_contents(&image->no_values));
    return buffer_check(&image->raw);
}

struct error *profile_build(struct profile_builder *builder, const struct store *store,
                            uint64_t offset, const struct stored_counts *entry, bool only_changed,
                            struct built_profile *profile)
{
    struct loaded_image *image;
    TRY(find_image(builder, store, entry->image, &image));
    *profile = (struct built_profile){.path = *image->head.path ? image->head.path : NULL};
    only_changed &= entry->inherits;
    TRY(load_values(image, store, only_changed ? 0 : entry->values));
    char *const counters = image->raw.data + image->counters.offset;
    TRY(store_read(store, offset + entry->counters, counters, image->counters.size));
    TRY(store_read(store, offset + entry->bitmap, image->raw.data + image->bitmap.offset,
                   image->bitmap.size));
    if (only_changed && !entry->fork_caller && !entry->exec_caller &&
        is_blank(counters, image->counters.size, blank_of(image)))
        return NULL;

    const bool has_exited = entry->state == STORED_EXITING || entry->state == STORED_FINISHED;
    profile->may_lack_loops = !has_exited && !only_changed && image->version & VARIANT_IR;
    if ((!has_exited || entry->lacks_values) && image->no_values.size > 0) {
        TRY(load_functions(image));
        profile->lacks_values = ran_function_with_sites(image);
    }
    if (entry->inherits) {
        TRY(load_inherited(builder, image, store, offset, entry));
        if (only_changed || image->version & VARIANT_TEMPORAL) {
            TRY(load_functions(image));
            add_inherited_by_function(image, builder->inherited.data, only_changed);
            if (only_changed && entry->fork_caller)
                TRY(add_caller(image, builder->inherited.data, entry->fork_caller));
            if (only_changed && entry->exec_caller)
                TRY(add_caller(image, builder->inherited.data, entry->exec_caller));
        } else {
            add_counters(image, counters, builder->inherited.data, image->counters.size);
        }
    }
    profile->raw = buffer_contents(&image->raw);
    return NULL;
}

void profile_builder_destroy(struct profile_builder *builder)
{
    for (size_t i = 0; i < KEPT_IMAGES; i++)
        image_destroy(&builder->images[i]);
    buffer_destroy(&builder->inherited);
    vector_destroy(&builder->patch);
}

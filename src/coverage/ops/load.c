/*
 * Inputs are read a few at a time, so that only those few are in memory. Binaries that share code
 * repeat its records, and instantiations repeat their mappings: each is found by its hash, and only
 * what is new gets decoded.
 */
#include "coverage/ops/load.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "coverage/codec/mapping_read.h"
#include "coverage/ops/open_objects.h"

enum {
    INPUTS_PER_THREAD = 2,
    MAPPINGS_PER_TASK = 128,
    PREFETCH_DISTANCE = 8,
    MOST_RECORDS_NAMED = 20,
};

/* What tells a stored record from all others, wherever its paths stand in their table. */
struct record_identity {
    struct wide_hash body; /* of its mapping, past the paths */
    uint64_t whole;        /* of the name, the hash, the paths and the body */
    const char *problem;   /* or NULL */
    bool is_dropped;
};

struct new_mapping {
    struct mapping *mapping;
    struct span body;
    struct error *error;
};

struct known_mapping {
    struct mapping *mapping;
    uint64_t hash_high;
};

struct known_record {
    uint64_t body_hash_high;
    size_t last_object; /* the last that listed it, from 1 */
};

struct loader {
    struct coverage *coverage;
    const struct coverage_load_options *options;
    const struct warnings *warnings;
    unsigned width;
    struct mapping_reader *readers; /* one for each thread */
    struct name_cache own_names;    /* unless the caller has some */
    size_t bad_records;

    VECTOR(struct known_mapping) mappings;
    struct map mappings_by_hash;
    VECTOR(struct known_record) records; /* beside the coverage's */
    struct map records_by_hash;

    struct open_objects open;
    VECTOR(struct new_mapping) new_mappings;
};

/* Under LLVM's rules damage is fatal. Under ours it is named, and the rest is reported. */
static struct error *tolerate(const struct loader *loader, struct error *error)
{
    if (!error || loader->coverage->rules.as_llvm || error->code == ERROR_NO_MEMORY)
        return error;
    warning(loader->warnings, "%s; what it holds is left out", error->message);
    error_free(error);
    return NULL;
}

static struct error *bad_record(struct loader *loader, const char *object, struct span name,
                                const char *problem)
{
    if (++loader->bad_records > MOST_RECORDS_NAMED)
        return NULL;
    if (!name.size)
        name = SPAN("a function");
    return tolerate(loader, error_new(ERROR_MALFORMED, "%s: the record of %.*s: %s", object,
                                      SPAN_ARGS(name), problem));
}

static struct error *find_files(struct loader *loader, struct open_object *object)
{
    const struct coverage_load_options *const options = loader->options;
    struct stored_coverage *const stored = &object->stored;
    TRY_ALLOC(object->files =
                  arena_new(&stored->arena, struct covered_file *, stored->paths.count));
    AUTO(buffer) path = {0};
    for (size_t i = 0; i < stored->paths.count; i++) {
        path.size = 0;
        buffer_span(&path, stored->paths.items[i]);
        const bool is_kept =
            !options->rename || options->rename(options->context, object->input, &path);
        TRY(buffer_check(&path));
        TRY_ALLOC(object->files[i] =
                      coverage_intern_file(loader->coverage, buffer_contents(&path)));
        object->files[i]->is_dropped = !is_kept;
    }
    return NULL;
}

static struct record_identity identify(const struct open_object *object,
                                       const struct stored_record *record)
{
    if (!record->path_count)
        return (struct record_identity){.problem = "its file table is missing"};
    struct record_identity identity = {.whole = hash_pair(record->name_md5, record->hash),
                                       .is_dropped = true};
    struct cursor in = cursor_of(record->mapping);
    const uint64_t file_count = cursor_uleb128(&in);
    if (!file_count || !cursor_require(&in, file_count, 2))
        return (struct record_identity){.problem = "its number of files is impossible"};
    for (size_t id = 0; id < file_count; id++) {
        const uint64_t index = cursor_uleb128(&in);
        if (index >= record->path_count)
            return (struct record_identity){.problem = "it names a file that its table lacks"};
        const struct covered_file *const file = object->files[record->first_path + index];
        identity.whole = hash_pair(identity.whole, (uintptr_t)file);
        identity.is_dropped &= file->is_dropped;
    }
    identity.body = hash_wide(span_from(in.input, in.offset));
    identity.body.low += file_count;
    identity.whole = hash_pair(identity.whole, identity.body.low);
    return identity;
}

static struct error *identify_records(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct open_object *const object = &((struct loader *)context)->open.objects.items[index];
    struct stored_coverage *const stored = &object->stored;
    object->identities =
        arena_alloc(&stored->arena, stored->records.count * sizeof(*object->identities));
    TRY_ALLOC(object->identities);
    for (size_t i = 0; i < stored->records.count; i++)
        object->identities[i] = identify(object, &stored->records.items[i]);
    return NULL;
}

/* A new mapping is only set aside here, and decoded later. */
static struct error *intern_mapping(struct loader *loader, struct wide_hash hash, struct span body,
                                    uint32_t file_count, const struct mapping **result)
{
    struct map_search search = map_search(&loader->mappings_by_hash, hash.low);
    for (size_t i; map_next(&search, &i);)
        if (loader->mappings.items[i].hash_high == hash.high) {
            *result = loader->mappings.items[i].mapping;
            return NULL;
        }
    struct mapping *const mapping = arena_new(&loader->coverage->arena, struct mapping, 1);
    TRY_ALLOC(*result = mapping);
    mapping->file_count = file_count;
    TRY_ALLOC(map_add(&loader->mappings_by_hash, hash.low, loader->mappings.count));
    TRY_ALLOC(vector_push(&loader->mappings, (struct known_mapping){mapping, hash.high}));
    TRY_ALLOC(vector_push(&loader->new_mappings, (struct new_mapping){mapping, body, NULL}));
    return NULL;
}

/* Empty if the object does not have it. */
static struct span record_name(struct loader *loader, const struct open_object *object,
                               size_t index)
{
    if (index < object->stored.plain_names.count)
        return arena_copy_span(&loader->coverage->arena, object->stored.plain_names.items[index]);
    const struct symbol *const symbol =
        symbols_find(&loader->open.names->interned, object->stored.records.items[index].name_md5);
    return symbol ? symbol->name : SPAN("");
}

static struct error *add_record(struct loader *loader, const struct open_object *object,
                                size_t index, struct span name)
{
    struct coverage *const coverage = loader->coverage;
    const struct stored_record *const stored = &object->stored.records.items[index];
    const struct record_identity *const identity = &object->identities[index];
    struct cursor in = cursor_of(stored->mapping);
    const uint32_t file_count = (uint32_t)cursor_uleb128(&in);
    struct instantiation function = {.name_md5 = stored->name_md5, .hash = stored->hash};
    TRY_ALLOC(function.files = arena_new(&coverage->arena, struct covered_file *, file_count));
    for (size_t id = 0; id < file_count; id++)
        function.files[id] = object->files[stored->first_path + cursor_uleb128(&in)];
    TRY(intern_mapping(loader, identity->body, span_from(in.input, in.offset), file_count,
                       &function.mapping));

    const struct span path = function.files[0]->path;
    if (path.size && name.size > path.size && span_starts_with(name, path))
        name = span_from(name, path.size + 1);
    function.name = function.display_name = name;
    TRY_ALLOC(map_add(&loader->records_by_hash, identity->whole, coverage->records.count));
    TRY_ALLOC(vector_push(&loader->records, (struct known_record){identity->body.high, 0}));
    TRY_ALLOC(vector_push(&coverage->records, (struct function_record){.instantiation = function}));
    return NULL;
}

static bool find_record(const struct loader *loader, const struct record_identity *identity,
                        size_t *place)
{
    struct map_search search = map_search(&loader->records_by_hash, identity->whole);
    while (map_next(&search, place))
        if (loader->records.items[*place].body_hash_high == identity->body.high)
            return true;
    return false;
}

static struct error *list_record(struct loader *loader, const struct open_object *object,
                                 size_t index)
{
    struct coverage *const coverage = loader->coverage;
    const struct record_identity *const identity = &object->identities[index];
    size_t place;
    if (identity->is_dropped)
        return NULL;
    if (identity->problem || !find_record(loader, identity, &place)) {
        const struct span name = record_name(loader, object, index);
        TRY_ALLOC(name.data);
        if (identity->problem || !name.size)
            return bad_record(loader, object->path, name,
                              identity->problem ? identity->problem : "its name is missing");
        place = coverage->records.count;
        TRY(add_record(loader, object, index, name));
    }
    struct covered_object *const listing = &coverage->objects.items[coverage->objects.count - 1];
    if (loader->records.items[place].last_object != coverage->objects.count)
        listing->records.items[listing->records.count++] = (uint32_t)place;
    loader->records.items[place].last_object = coverage->objects.count;
    return NULL;
}

static struct error *add_object(struct loader *loader, const struct open_object *object)
{
    struct coverage *const coverage = loader->coverage;
    const struct covered_object added = {
        .path = arena_copy_span(&coverage->arena, span_of(object->path)).data,
        .input = object->input,
        .build_id =
            arena_copy_span(&coverage->arena, object->file ? object->file->build_id : SPAN(""))};
    TRY_ALLOC(added.path && added.build_id.data && vector_push(&coverage->objects, added));
    const size_t count = object->stored.records.count;
    TRY_ALLOC(vector_reserve(&coverage->objects.items[coverage->objects.count - 1].records, count));
    if (!coverage->records.count) {
        TRY_ALLOC(vector_reserve(&coverage->records, count));
        TRY_ALLOC(map_reserve(&loader->records_by_hash, count) &&
                  map_reserve(&loader->mappings_by_hash, count));
    }
    for (size_t i = 0; i < count; i++) {
        const size_t ahead = MIN(i + PREFETCH_DISTANCE, count - 1);
        map_prefetch(&loader->records_by_hash, object->identities[ahead].whole);
        map_prefetch(&loader->mappings_by_hash, object->identities[ahead].body.low);
        map_prefetch(&loader->open.names->interned.by_md5,
                     object->stored.records.items[ahead].name_md5);
        TRY(list_record(loader, object, i));
    }
    return NULL;
}

static struct error *decode_mappings(void *context, size_t task, unsigned worker)
{
    struct loader *const loader = context;
    const size_t end = MIN((task + 1) * MAPPINGS_PER_TASK, loader->new_mappings.count);
    for (size_t i = task * MAPPINGS_PER_TASK; i < end; i++) {
        struct new_mapping *const new = &loader->new_mappings.items[i];
        new->error = mapping_read(&loader->readers[worker], new->body, new->mapping->file_count,
                                  new->mapping);
        if (new->error && new->error->code == ERROR_NO_MEMORY)
            return TAKE(new->error);
    }
    return NULL;
}

static const char *mapping_problem(const struct loader *loader, const struct mapping *mapping)
{
    if (loader->bad_records < MOST_RECORDS_NAMED)
        vector_for_each(new, &loader->new_mappings)
            if (new->mapping == mapping)
                return new->error->message;
    return "its mapping is damaged";
}

/* Takes the records whose mappings turned out bad off the object's list. */
static struct error *drop_undecoded(struct loader *loader, struct covered_object *object)
{
    size_t kept = 0;
    vector_for_each(place, &object->records) {
        struct instantiation *const function =
            &loader->coverage->records.items[*place].instantiation;
        if (function->mapping && function->mapping->region_count)
            object->records.items[kept++] = *place;
        else if (function->mapping)
            TRY(bad_record(loader, object->path, function->name,
                           mapping_problem(loader, TAKE(function->mapping))));
    }
    object->records.count = kept;
    return NULL;
}

static struct error *load_open_objects(struct loader *loader)
{
    struct coverage *const coverage = loader->coverage;
    const size_t count = loader->open.objects.count, first = coverage->objects.count;
    TRY(open_objects_split(&loader->open, loader->width));
    vector_for_each(object, &loader->open.objects) {
        TRY(tolerate(loader, error_context(TAKE(object->stored.damage), "%s", object->path)));
        TRY(find_files(loader, object));
    }
    TRY(parallel_for(count, parallel_width(loader->width, count), identify_records, loader));
    vector_for_each(object, &loader->open.objects)
        if (object->stored.records.count)
            TRY(add_object(loader, object));

    const size_t tasks = (loader->new_mappings.count + MAPPINGS_PER_TASK - 1) / MAPPINGS_PER_TASK;
    TRY(parallel_for(tasks, parallel_width(loader->width, tasks), decode_mappings, loader));
    bool has_bad = loader->bad_records;
    vector_for_each(new, &loader->new_mappings)
        has_bad |= new->error != NULL;
    for (size_t i = first; has_bad && i < coverage->objects.count; i++)
        TRY(drop_undecoded(loader, &coverage->objects.items[i]));
    return NULL;
}

static void close_inputs(struct loader *loader)
{
    vector_for_each(new, &loader->new_mappings)
        error_free(new->error);
    loader->new_mappings.count = 0;
    open_objects_close(&loader->open);
}

static void loader_destroy(struct loader *loader)
{
    close_inputs(loader);
    for (size_t i = 0; loader->readers && i < loader->width; i++) {
        arena_absorb(&loader->coverage->arena, &loader->readers[i].arena);
        mapping_reader_destroy(&loader->readers[i]);
    }
    free(loader->readers);
    arena_absorb(&loader->coverage->arena, &loader->own_names.arena);
    name_cache_destroy(&loader->own_names);
    vector_destroy(&loader->mappings);
    map_destroy(&loader->mappings_by_hash);
    vector_destroy(&loader->records);
    map_destroy(&loader->records_by_hash);
    open_objects_destroy(&loader->open);
    vector_destroy(&loader->new_mappings);
}

struct error *coverage_load(struct coverage *coverage, const struct coverage_input *inputs,
                            size_t input_count, const struct coverage_load_options *options,
                            const struct warnings *warnings)
{
    AUTO(loader)
    loader = {coverage, options, warnings, .width = parallel_width(coverage->threads, SIZE_MAX)};
    loader.open = (struct open_objects){coverage->rules, options->compilation_dir,
                                        options->names ?: &loader.own_names, .warnings = warnings};
    TRY_ALLOC(loader.readers = calloc(loader.width, sizeof(*loader.readers)));
    for (size_t i = 0; i < input_count; i++) {
        TRY(open_objects_add(&loader.open, &inputs[i], i));
        if (i + 1 == input_count || loader.open.inputs.count == INPUTS_PER_THREAD * loader.width) {
            TRY(load_open_objects(&loader));
            close_inputs(&loader);
        }
    }
    if (loader.bad_records > MOST_RECORDS_NAMED)
        warning(warnings, "%zu more bad function records are left out",
                loader.bad_records - MOST_RECORDS_NAMED);
    return NULL;
}

#include "object/object_list.h"

#include "base/buffer.h"
#include "object/formats.h"

enum {
    MAGIC_SIZE = 8,
    MEMBER_HEADER_SIZE = 60,
    /* A Java class has the same magic number, and then a version of 43 or more. */
    MOST_SLICES = 42,
};

struct archive {
    struct object_list *list;
    const char *path;
    const struct warnings *warnings;
    bool is_thin;
    struct span long_names;
};

struct member {
    struct span name, contents;
    bool is_table; /* of symbols or of names, and so no object */
};

static bool is_archive(struct span start)
{
    return span_starts_with(start, SPAN("!<arch>\n")) || span_starts_with(start, SPAN("!<thin>\n"));
}

static bool is_universal(struct span start)
{
    return start.size >= 8 && load_uint(start.data, 4, true) >> 1 == 0xcafebabe >> 1 &&
           load_uint(start.data + 4, 4, true) <= MOST_SLICES;
}

bool object_list_is_announced(struct span start)
{
    return is_archive(start) || is_universal(start);
}

/* GNU ends a name with "/\n", and Microsoft with a NUL. */
static struct span long_name(const struct archive *archive, uint64_t offset)
{
    struct span rest = span_from(archive->long_names, MIN(offset, archive->long_names.size));
    rest = padded_name(span_slice(rest, 0, MIN(rest.size, PATH_MAX)));
    struct span name;
    span_cut(&rest, '\n', &name);
    return name;
}

static struct error *take_member(struct archive *archive, struct cursor *in, struct member *member)
{
    const size_t start = in->offset;
    const struct span header = cursor_take(in, MEMBER_HEADER_SIZE);
    TRY(cursor_check(in, "a member's header"));
    uint64_t size, number;
    if (!span_equal(span_from(header, 58), SPAN("`\n")) ||
        !span_to_u64(span_trim(span_slice(header, 48, 10)), 10, &size))
        return malformed_at(start, "no member starts here");
    struct span name = span_trim(span_slice(header, 0, 16));
    const bool has_slash = span_starts_with(name, SPAN("/"));
    const bool is_long = has_slash && span_to_u64(span_from(name, 1), 10, &number);
    member->is_table = has_slash && !is_long;
    struct cursor body = cursor_take_part(in, archive->is_thin && !member->is_table ? 0 : size);
    TRY(cursor_check(in, "a member"));
    cursor_take(in, MIN(in->offset % 2, cursor_left(in)));

    if (is_long)
        name = long_name(archive, number);
    else if (span_starts_with(name, SPAN("#1/")) && span_to_u64(span_from(name, 3), 10, &number))
        name = padded_name(cursor_take(&body, number)); /* BSD puts it before the contents */
    member->contents = cursor_take(&body, cursor_left(&body));
    if (span_equal(name, SPAN("//")))
        archive->long_names = member->contents;
    member->is_table |= span_starts_with(name, SPAN("__.SYMDEF"));
    member->name = span_slice(name, 0, name.size - (name.size && name.data[name.size - 1] == '/'));
    return cursor_check(&body, "a member's name");
}

/* A thin archive names its members from its own folder. */
static struct error *open_member(const struct archive *archive, const struct member *member,
                                 struct object_file *object)
{
    AUTO(buffer) name = {0};
    const char *const slash = strrchr(archive->path, '/');
    if (!archive->is_thin)
        buffer_printf(&name, "%s(", archive->path);
    else if (slash && !span_starts_with(member->name, SPAN("/")))
        buffer_bytes(&name, archive->path, (size_t)(slash + 1 - archive->path));
    buffer_span(&name, member->name);
    buffer_span(&name, archive->is_thin ? SPAN("\0") : SPAN(")\0"));
    TRY(buffer_check(&name));
    return archive->is_thin
               ? error_context(object_file_open(object, name.data), "%s", archive->path)
               : object_file_open_part(object, name.data, member->contents);
}

static struct error *leave_out(const struct archive *archive, struct error *error, const char *what)
{
    if (error->code == ERROR_NO_MEMORY)
        return error;
    warning(archive->warnings, "%s; %s left out", error->message, what);
    error_free(error);
    archive->list->bad_members++;
    return NULL;
}

static struct error *add_object(struct object_list *list, struct object_file *object)
{
    TRY_ALLOC(vector_push(&list->objects, *object));
    *object = (struct object_file){0};
    return NULL;
}

static struct error *open_archive(struct archive *archive, struct span contents)
{
    archive->list->is_archive = true;
    archive->is_thin = span_starts_with(contents, SPAN("!<thin>"));
    struct cursor in = cursor_of(contents);
    cursor_take(&in, MAGIC_SIZE);
    while (cursor_left(&in)) {
        struct member member = {0};
        struct error *error =
            error_context(take_member(archive, &in, &member), "%s", archive->path);
        if (error)
            return leave_out(archive, error, "the members from there on are");
        if (member.is_table)
            continue;
        AUTO(object_file) object = {0};
        error = open_member(archive, &member, &object);
        TRY(error ? leave_out(archive, error, "this member is")
                  : add_object(archive->list, &object));
    }
    return NULL;
}

/* Maps the names that one processor goes by to a single one. */
static const char *processor_of(const char *architecture)
{
    static const struct {
        const char *prefix, *processor;
    } aliases[] = {
        {"x86_64", "x86_64"},   {"amd64", "x86_64"},  {"i486", "i386"},    {"i586", "i386"},
        {"i686", "i386"},       {"arm64", "aarch64"}, {"arm", "arm"},      {"thumb", "arm"},
        {"powerpc64", "ppc64"}, {"ppc64", "ppc64"},   {"powerpc", "ppc"},  {"aarch64", "aarch64"},
        {"riscv", "riscv"},     {"mips", "mips"},     {"s390", "systemz"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
        if (span_starts_with(span_of(architecture), span_of(aliases[i].prefix)))
            return aliases[i].processor;
    return architecture;
}

static struct error *choose_slice(struct span contents, const char *architecture,
                                  struct span *slice)
{
    struct cursor in = {.input = contents, .big_endian = true};
    const size_t word = cursor_u32(&in) & 1 ? 8 : 4;
    const uint32_t count = cursor_u32(&in);
    AUTO(buffer) names = {0};
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t cpu_type = cursor_u32(&in);
        const char *const name = mach_o_architecture(cpu_type, cursor_u32(&in)) ?: "unknown";
        const uint64_t offset = cursor_uint(&in, word);
        const uint64_t size = cursor_uint(&in, word);
        cursor_take(&in, word);
        TRY(cursor_check(&in, "the list of slices"));
        if (architecture ? strcmp(architecture, name) == 0 : count == 1)
            return object_slice(contents, offset, size, "the slice", slice);
        buffer_printf(&names, "%s%s", i ? ", " : "", name);
    }
    TRY(buffer_check(&names));
    return error_note(
        architecture
            ? error_new(ERROR_USAGE, "the universal file has no slice for %s", architecture)
            : error_new(ERROR_USAGE, "the universal file has %u slices", count),
        "choose one with -arch: %.*s", SPAN_ARGS(buffer_contents(&names)));
}

static struct error *check_architecture(const struct object_file *object, const char *wanted)
{
    if (!wanted || !object->architecture ||
        strcmp(processor_of(wanted), processor_of(object->architecture)) == 0)
        return NULL;
    return error_note(error_new(ERROR_USAGE, "%s: it is for %s, and not for %s", object->path,
                                object->architecture, wanted),
                      "only a universal file needs -arch");
}

struct error *object_list_open(struct object_list *list, const char *path, const char *architecture,
                               const struct warnings *warnings)
{
    TRY(object_map(path, &list->contents));
    struct span contents = list->contents;
    if (is_universal(contents))
        TRY(error_context(choose_slice(contents, architecture, &contents), "%s", path));
    if (is_archive(contents)) {
        TRY(open_archive(
            &(struct archive){
                .list = list, .path = path, .warnings = warnings, .long_names = SPAN("")},
            contents));
    } else {
        AUTO(object_file) object = {0};
        TRY(object_file_open_part(&object, path, contents));
        TRY(add_object(list, &object));
    }
    vector_for_each(object, &list->objects)
        TRY(check_architecture(object, architecture));
    return NULL;
}

void object_list_destroy(struct object_list *list)
{
    vector_for_each(object, &list->objects)
        object_file_destroy(object);
    vector_destroy(&list->objects);
    object_unmap(list->contents);
    *list = (struct object_list){0};
}

#include "heap/codec/yaml_input.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/number.h"

#include <inttypes.h>

#define COMPLAIN(in, ...) yaml_locate(in, error_new(ERROR_MALFORMED, __VA_ARGS__))

struct error *yaml_locate(const struct yaml_input *in, struct error *error)
{
    return error_context(error, "line %zu", in->event.start_mark.line + 1);
}

static size_t line_of_problem(const struct yaml_input *in)
{
    if (in->parser.error != YAML_READER_ERROR)
        return in->parser.problem_mark.line + 1;
    size_t line = 1;
    for (size_t i = 0; i < MIN(in->parser.problem_offset, in->text.size); i++)
        line += in->text.data[i] == '\n';
    return line;
}

static struct error *invalid(const struct yaml_input *in)
{
    struct error *const error = error_new(ERROR_MALFORMED, "line %zu: not valid YAML: %s",
                                          line_of_problem(in), in->parser.problem);
    const bool has_tabs = memmem(in->text.data, in->text.size, "\n\t", 2);
    return has_tabs ? error_note(error, "indent with spaces: YAML does not allow tabs") : error;
}

static struct error *advance(struct yaml_input *in)
{
    yaml_event_delete(&in->event);
    if (!yaml_parser_parse(&in->parser, &in->event)) {
        TRY_ALLOC(in->parser.error != YAML_MEMORY_ERROR);
        return invalid(in);
    }
    return in->event.type == YAML_ALIAS_EVENT ? COMPLAIN(in, "aliases are not supported") : NULL;
}

static bool is_at_nothing(const struct yaml_input *in)
{
    return in->event.type == YAML_SCALAR_EVENT && !in->event.data.scalar.length;
}

struct error *yaml_peek_scalar(const struct yaml_input *in, struct span *value)
{
    *value = SPAN("");
    if (in->event.type != YAML_SCALAR_EVENT)
        return COMPLAIN(in, "expected a single value, not a list or a mapping");
    *value = (struct span){(const char *)in->event.data.scalar.value, in->event.data.scalar.length};
    return NULL;
}

struct error *yaml_skip_scalar(struct yaml_input *in)
{
    return advance(in);
}

struct error *yaml_read_number(struct yaml_input *in, uint64_t most, uint64_t *value)
{
    struct span text;
    TRY(yaml_peek_scalar(in, &text));
    if (!span_to_u64(span_trim(text), 0, value) || *value > most)
        return COMPLAIN(in, "'%.*s' is not a whole number from 0 to %" PRIu64, SPAN_ARGS(text),
                        most);
    return advance(in);
}

struct error *yaml_read_u32(struct yaml_input *in, uint32_t *value)
{
    uint64_t wide = 0;
    TRY(yaml_read_number(in, UINT32_MAX, &wide));
    *value = (uint32_t)wide;
    return NULL;
}

struct error *yaml_read_bool(struct yaml_input *in, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "n", "y"};
    struct span text;
    TRY(yaml_peek_scalar(in, &text));
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (span_equal_ignoring_case(text, words[i])) {
            *value = i % 2;
            return advance(in);
        }
    }
    return COMPLAIN(in, "'%.*s' is neither true nor false", SPAN_ARGS(text));
}

struct error *yaml_read_list(struct yaml_input *in, yaml_item_reader *read, void *context)
{
    if (is_at_nothing(in))
        return advance(in);
    if (in->event.type != YAML_SEQUENCE_START_EVENT)
        return COMPLAIN(in, "expected a list");
    TRY(advance(in));
    while (in->event.type != YAML_SEQUENCE_END_EVENT)
        TRY(read(in, context));
    return advance(in);
}

static struct error *unknown_key(const struct yaml_input *in, const struct yaml_shape *shape,
                                 struct span name)
{
    AUTO(buffer) known = {0};
    for (size_t i = 0; i < shape->key_count; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", shape->keys[i]);
    return error_note(COMPLAIN(in, "%s has no key '%.*s'", shape->what, SPAN_ARGS(name)),
                      "its keys are %.*s", SPAN_ARGS(buffer_contents(&known)));
}

static struct error *read_pair(struct yaml_input *in, const struct yaml_shape *shape,
                               uint32_t *seen, void *context)
{
    struct span name;
    TRY(yaml_peek_scalar(in, &name));
    size_t key = 0;
    while (key < shape->key_count && !span_equal_ignoring_case(name, shape->keys[key]))
        key++;
    if (key == shape->key_count)
        return unknown_key(in, shape, name);
    if (*seen & UINT32_C(1) << key)
        return COMPLAIN(in, "%s has %s twice", shape->what, shape->keys[key]);
    *seen |= UINT32_C(1) << key;
    TRY(advance(in));
    return shape->read(in, key, context);
}

struct error *yaml_read_mapping(struct yaml_input *in, const struct yaml_shape *shape,
                                void *context)
{
    const size_t line = in->event.start_mark.line + 1;
    uint32_t seen = 0;
    if (!is_at_nothing(in)) {
        if (in->event.type != YAML_MAPPING_START_EVENT)
            return COMPLAIN(in, "expected %s, which is a mapping", shape->what);
        TRY(advance(in));
        while (in->event.type != YAML_MAPPING_END_EVENT)
            TRY(read_pair(in, shape, &seen, context));
    }
    for (size_t key = 0; key < shape->required_count; key++)
        if (!(seen & UINT32_C(1) << key))
            return error_new(ERROR_MALFORMED, "line %zu: %s lacks %s", line, shape->what,
                             shape->keys[key]);
    return advance(in);
}

static void yaml_input_destroy(struct yaml_input *in)
{
    yaml_event_delete(&in->event);
    yaml_parser_delete(&in->parser);
}

struct error *yaml_read_document(struct span text, const struct yaml_shape *shape, void *context)
{
    AUTO(yaml_input) in = {.text = text};
    TRY_ALLOC(yaml_parser_initialize(&in.parser));
    yaml_parser_set_input_string(&in.parser, (const unsigned char *)text.data, text.size);
    TRY(advance(&in));
    TRY(advance(&in));
    for (bool is_read = false; in.event.type == YAML_DOCUMENT_START_EVENT;) {
        TRY(advance(&in));
        if (is_at_nothing(&in)) {
            TRY(advance(&in));
        } else if (is_read) {
            return error_note(COMPLAIN(&in, "a second document"), "give each a file of its own");
        } else {
            TRY(yaml_read_mapping(&in, shape, context));
            is_read = true;
        }
        TRY(advance(&in));
    }
    return NULL;
}

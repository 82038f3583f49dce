#include "count/ops/partition.h"

#include "base/arena.h"
#include "base/cleanup.h"
#include "base/parallel.h"

enum {
    FIRST_STAGE_LENGTH = 16,
    ROUND_LIMIT = 12,
};

enum side {
    FRONT,
    BACK
};

/* The splitting ends near where it starts, and neither start wins on all programs. */
enum start {
    START_BY_USE,      /* by the time from its first call to the end, summed over the traces */
    START_BY_EARLIEST, /* by its earliest call in any trace */
    START_COUNT,
};

struct stage {
    uint32_t length;
    uint32_t trace;
    uint32_t entered[2]; /* how many of the functions first entered here lie on each side */
    float pull;          /* towards the back, on such a function */
};

struct trace_state {
    uint32_t first_stage, stage_count;
    uint32_t members; /* how many functions of the range being split it enters */
};

/* One attempt. The lists of stages, `stages_of`, are laid end to end in function order. */
struct partition {
    struct arena arena;
    struct trace_state *traces;
    struct stage *stages;
    size_t *list_starts;
    uint32_t *stages_of;
    uint32_t *active; /* the traces with members */
    size_t active_count;
    uint8_t *sides; /* by place in the range, like `keys` */
    uint32_t *keys;
    uint32_t *order;
    uint64_t area;
};

/* A part of the order that is being split in two. */
struct range {
    uint32_t *functions;
    size_t count, front_count;
};

static size_t stage_end(size_t start, size_t trace_length)
{
    return MIN(start ? start + start / 4 : FIRST_STAGE_LENGTH, trace_length);
}

/* Leaves the start of each function's list one place late, where cut_into_stages() wants it. */
static struct error *allocate(struct partition *partition, struct numbered_traces traces)
{
    struct arena *const arena = &partition->arena;
    size_t *const starts = arena_new(arena, size_t, (size_t)traces.function_count + 2);
    TRY_ALLOC(partition->list_starts = starts);
    size_t stage_count = 0;
    for (const struct numbered_trace *t = traces.items; t < traces.items + traces.count; t++) {
        for (size_t i = 0; i < t->length; i++)
            starts[t->functions[i] + 2]++;
        for (size_t i = 0; i < t->length; i = stage_end(i, t->length))
            stage_count++;
    }
    for (size_t i = 0; i < traces.function_count; i++)
        starts[i + 2] += starts[i + 1];
    TRY_ALLOC(partition->traces = arena_new(arena, struct trace_state, traces.count));
    TRY_ALLOC(partition->active = arena_new(arena, uint32_t, traces.count));
    TRY_ALLOC(partition->stages = arena_new(arena, struct stage, stage_count));
    TRY_ALLOC(partition->stages_of = arena_new(arena, uint32_t, starts[traces.function_count + 1]));
    TRY_ALLOC(partition->sides = arena_new(arena, uint8_t, traces.function_count));
    TRY_ALLOC(partition->keys = arena_new(arena, uint32_t, traces.function_count));
    TRY_ALLOC(partition->order = arena_new(arena, uint32_t, traces.function_count));
    return NULL;
}

static void cut_into_stages(struct partition *partition, struct numbered_traces traces)
{
    uint32_t stage = 0;
    for (uint32_t t = 0; t < traces.count; t++) {
        const struct numbered_trace *const trace = &traces.items[t];
        const uint32_t first_stage = stage;
        for (size_t i = 0; i < trace->length; stage++) {
            const size_t end = stage_end(i, trace->length);
            partition->stages[stage] = (struct stage){.length = (uint32_t)(end - i), .trace = t};
            for (; i < end; i++)
                partition->stages_of[partition->list_starts[trace->functions[i] + 1]++] = stage;
        }
        partition->traces[t] = (struct trace_state){first_stage, stage - first_stage, 0};
    }
}

struct ranked {
    uint64_t score;
    uint32_t function;
};

static int highest_score_first(const void *left, const void *right)
{
    const struct ranked *const a = left, *const b = right;
    return COMPARE(b->score, a->score) ?: COMPARE(a->function, b->function);
}

static struct error *sort_for_start(uint32_t *order, struct numbered_traces traces,
                                    enum start start)
{
    AUTO_FREE struct ranked *ranks = calloc(traces.function_count, sizeof(*ranks));
    TRY_ALLOC(ranks);
    for (const struct numbered_trace *t = traces.items; t < traces.items + traces.count; t++)
        for (size_t i = 0; i < t->length; i++) {
            uint64_t *const score = &ranks[t->functions[i]].score;
            *score = start == START_BY_USE ? *score + (t->length - i) : MAX(*score, SIZE_MAX - i);
        }
    for (uint32_t i = 0; i < traces.function_count; i++)
        ranks[i].function = i;
    qsort(ranks, traces.function_count, sizeof(*ranks), highest_score_first);
    for (uint32_t i = 0; i < traces.function_count; i++)
        order[i] = ranks[i].function;
    return NULL;
}

/* Counts the range's functions into the stages, the first ones in front. */
static void begin_split(struct partition *partition, struct range range)
{
    partition->active_count = 0;
    for (size_t i = 0; i < range.count; i++) {
        const enum side side = i < range.front_count ? FRONT : BACK;
        const size_t *const list = &partition->list_starts[range.functions[i]];
        partition->sides[i] = (uint8_t)side;
        for (size_t j = list[0]; j < list[1]; j++) {
            struct stage *const stage = &partition->stages[partition->stages_of[j]];
            stage->entered[side]++;
            if (!partition->traces[stage->trace].members++)
                partition->active[partition->active_count++] = stage->trace;
        }
    }
}

/*
 * What one more function of a group costs on a side that holds `entered` of them among `size`: the
 * chance that it lands on an untouched page. For a random layout the power would be 31, but later
 * splits will gather the group further.
 */
static float slope(uint32_t entered, size_t size)
{
    float chance = 1 - ((float)entered + 0.5F) / ((float)size + 1);
    chance = MAX(chance, 0.01F); /* keeps the 16th power clear of slow subnormal numbers */
    for (int i = 0; i < 4; i++)
        chance *= chance;
    return chance;
}

/* A function belongs to the group of its own stage and of every later one. */
static void update_pulls(struct stage *stages, size_t count, struct range range)
{
    uint32_t in_front = 0, in_back = 0;
    for (size_t i = 0; i < count; i++) {
        in_front += stages[i].entered[FRONT];
        in_back += stages[i].entered[BACK];
        stages[i].pull =
            (float)stages[i].length *
            (slope(in_front, range.front_count) - slope(in_back, range.count - range.front_count));
    }
    for (size_t i = count - 1; i > 0; i--)
        stages[i - 1].pull += stages[i].pull;
}

/* The pull on a function, as an integer that sorts in the same way. */
static uint32_t pull_key(const struct partition *partition, uint32_t function)
{
    float pull = 0;
    for (size_t j = partition->list_starts[function]; j < partition->list_starts[function + 1]; j++)
        pull += partition->stages[partition->stages_of[j]].pull;
    uint32_t bits;
    memcpy(&bits, &pull, sizeof(bits));
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

static size_t count_below(const uint32_t *keys, size_t count, uint32_t bound)
{
    uint32_t below = 0;
    for (size_t i = 0; i < count; i++)
        below += keys[i] < bound;
    return below;
}

/* The key that would stand at `place` after sorting, found bit by bit. */
static uint32_t select_key(const uint32_t *keys, size_t count, size_t place)
{
    uint32_t key = 0;
    for (uint32_t bit = 1U << 31; bit; bit >>= 1)
        if (count_below(keys, count, key | bit) <= place)
            key |= bit;
    return key;
}

static void move_function(struct partition *partition, uint32_t function, enum side to)
{
    for (size_t j = partition->list_starts[function]; j < partition->list_starts[function + 1];
         j++) {
        uint32_t *const entered = partition->stages[partition->stages_of[j]].entered;
        entered[to]++;
        entered[!to]--;
    }
}

/* Gives the front to the functions that are least pulled away. Returns whether any has moved. */
static bool run_round(struct partition *partition, struct range range)
{
    for (size_t i = 0; i < partition->active_count; i++) {
        const struct trace_state *const trace = &partition->traces[partition->active[i]];
        update_pulls(partition->stages + trace->first_stage, trace->stage_count, range);
    }
    uint32_t *const keys = partition->keys;
    for (size_t i = 0; i < range.count; i++)
        keys[i] = pull_key(partition, range.functions[i]);
    const uint32_t border = select_key(keys, range.count, range.front_count);
    size_t room_for_ties = range.front_count - count_below(keys, range.count, border);
    bool moved = false;
    for (size_t i = 0; i < range.count; i++) {
        const bool wins_tie = keys[i] == border && room_for_ties;
        const enum side side = keys[i] < border || wins_tie ? FRONT : BACK;
        room_for_ties -= wins_tie;
        if (side != partition->sides[i]) {
            move_function(partition, range.functions[i], side);
            partition->sides[i] = (uint8_t)side;
            moved = true;
        }
    }
    return moved;
}

/* Clears the counts, and gathers each side with its functions still in their starting order. */
static void end_split(struct partition *partition, struct range range)
{
    for (size_t i = 0; i < partition->active_count; i++) {
        struct trace_state *const trace = &partition->traces[partition->active[i]];
        trace->members = 0;
        for (size_t j = trace->first_stage; j < trace->first_stage + trace->stage_count; j++)
            partition->stages[j].entered[FRONT] = partition->stages[j].entered[BACK] = 0;
    }
    size_t next[2] = {0, range.front_count};
    for (size_t i = 0; i < range.count; i++)
        partition->keys[next[partition->sides[i]]++] = range.functions[i];
    memcpy(range.functions, partition->keys, range.count * sizeof(*range.functions));
}

static void split(struct partition *partition, uint32_t *functions, size_t count)
{
    if (count <= FUNCTIONS_PER_PAGE)
        return;
    const size_t pages = (count + FUNCTIONS_PER_PAGE - 1) / FUNCTIONS_PER_PAGE;
    const struct range range = {functions, count, (pages + 1) / 2 * FUNCTIONS_PER_PAGE};
    begin_split(partition, range);
    for (int round = 0; round < ROUND_LIMIT && run_round(partition, range); round++)
        continue;
    end_split(partition, range);
    split(partition, functions, range.front_count);
    split(partition, functions + range.front_count, count - range.front_count);
}

struct attempts {
    struct numbered_traces traces;
    struct partition partitions[START_COUNT];
};

static void attempts_destroy(struct attempts *attempts)
{
    for (size_t i = 0; i < START_COUNT; i++)
        arena_destroy(&attempts->partitions[i].arena);
}

static struct error *attempt(void *context, size_t start, unsigned worker)
{
    (void)worker;
    struct attempts *const attempts = context;
    const struct numbered_traces traces = attempts->traces;
    struct partition *const partition = &attempts->partitions[start];
    TRY(allocate(partition, traces));
    cut_into_stages(partition, traces);
    TRY(sort_for_start(partition->order, traces, (enum start)start));
    split(partition, partition->order, traces.function_count);
    return page_fault_area(traces, partition->order, &partition->area);
}

struct error *partition_functions(struct numbered_traces traces, uint32_t *order)
{
    if (!traces.function_count)
        return NULL;
    AUTO(attempts) attempts = {.traces = traces};
    TRY(parallel_for(START_COUNT, parallel_width(0, START_COUNT), attempt, &attempts));
    const struct partition *best = attempts.partitions;
    for (size_t i = 1; i < START_COUNT; i++)
        if (attempts.partitions[i].area < best->area)
            best = &attempts.partitions[i];
    memcpy(order, best->order, traces.function_count * sizeof(*order));
    return NULL;
}

struct error *page_fault_area(struct numbered_traces traces, const uint32_t *order, uint64_t *area)
{
    AUTO(arena) arena = {0};
    uint32_t *const page_of = arena_new(&arena, uint32_t, traces.function_count);
    size_t *const touched_by =
        arena_new(&arena, size_t, traces.function_count / FUNCTIONS_PER_PAGE + 1);
    TRY_ALLOC(page_of && touched_by);
    for (uint32_t i = 0; i < traces.function_count; i++)
        page_of[order[i]] = i / FUNCTIONS_PER_PAGE;
    *area = 0;
    for (size_t t = 0; t < traces.count; t++) {
        const struct numbered_trace *const trace = &traces.items[t];
        for (size_t i = 0; i < trace->length; i++) {
            size_t *const toucher = &touched_by[page_of[trace->functions[i]]];
            *area += *toucher == t + 1 ? 0 : trace->length - i;
            *toucher = t + 1;
        }
    }
    return NULL;
}

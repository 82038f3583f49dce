#include "jobs/run/tally.h"

#include "base/hash.h"

struct error *tally_lost_process(struct tally *tally, enum loss_kind kind, struct span command)
{
    tally->lost[kind]++;
    const uint64_t key = hash_pair(kind, hash_span(command));
    size_t index = tally->named.count;
    if (!map_find(&tally->by_command, key, &index)) {
        const struct named_loss loss = {kind, arena_copy_span(&tally->commands, command), 0};
        TRY_ALLOC(loss.command.data && vector_push(&tally->named, loss) &&
                  map_add(&tally->by_command, key, index));
    }
    tally->named.items[index].count++;
    return NULL;
}

void tally_destroy(struct tally *tally)
{
    vector_destroy(&tally->named);
    map_destroy(&tally->by_command);
    arena_destroy(&tally->commands);
}

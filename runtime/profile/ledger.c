#include "profile/ledger.h"

#include "common/files.h"
#include "profile/counters.h"
#include "profile/value_list.h"

#include <string.h>

enum {
    PAGE = 4096
};

static struct snapshot *ledger;
static unsigned resets_seen;

/* Most runs write once, at exit, and so get by without an allocation. */
static struct snapshot live_snapshot;

static uint8_t *counters_of(struct snapshot *snapshot)
{
    return (uint8_t *)(snapshot + 1);
}

static struct snapshot *allocate(const struct module *module)
{
    const size_t size = sizeof(struct snapshot) + module->counters.size;
    struct snapshot *snapshot = pmrt_allocate(size);
    if (snapshot)
        *snapshot = (struct snapshot){.tally.counters = counters_of(snapshot), .allocated = size};
    return snapshot;
}

static size_t page_at(const struct module *module, size_t at)
{
    return module->counters.size - at < PAGE ? module->counters.size - at : PAGE;
}

struct snapshot *pmrt_snapshot_take(const struct module *module, bool frozen)
{
    const uint8_t *live = pmrt_live_counters(module);
    live_snapshot = (struct snapshot){.tally.counters = live};
    struct snapshot *snapshot = frozen ? allocate(module) : &live_snapshot;
    if (!snapshot)
        return NULL;
    if (frozen)
        pmrt_copy_to_zeroed(counters_of(snapshot), live, module->counters.size);
    /* Setting a bit twice does no harm, so the bitmap is always written as it is. */
    snapshot->tally.bitmap = pmrt_live_bitmap(module);
    if (pmrt_collect_values(&snapshot->tally.values, module))
        return snapshot;
    pmrt_snapshot_free(snapshot);
    return NULL;
}

struct snapshot *pmrt_snapshot_subtract(const struct module *module, const struct snapshot *now,
                                        const struct snapshot *before)
{
    struct snapshot *difference = allocate(module);
    if (!difference)
        return NULL;
    for (size_t at = 0; at < module->counters.size; at += PAGE) {
        const uint8_t *later = now->tally.counters + at, *earlier = before->tally.counters + at;
        if (blank_byte(module) != 0 || memcmp(later, earlier, page_at(module, at)) != 0)
            pmrt_subtract_counters(module, counters_of(difference) + at, later, earlier,
                                   page_at(module, at));
    }
    difference->tally.bitmap = now->tally.bitmap;
    if (pmrt_subtract_values(&difference->tally.values, now->tally.values, before->tally.values))
        return difference;
    pmrt_snapshot_free(difference);
    return NULL;
}

void pmrt_snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    pmrt_release_values(&snapshot->tally.values);
    if (snapshot->allocated > 0)
        pmrt_release(snapshot, snapshot->allocated);
}

static void drop(struct snapshot **link)
{
    struct snapshot *dropped = *link;
    *link = dropped->next;
    pmrt_snapshot_free(dropped);
}

void pmrt_ledger_clear(void)
{
    while (ledger)
        drop(&ledger);
}

void pmrt_ledger_abandon(void)
{
    ledger = NULL;
}

static struct snapshot **link_to(const struct receipt *receipt)
{
    if (resets_seen != pmrt_counting.resets)
        pmrt_ledger_clear();
    resets_seen = pmrt_counting.resets;
    struct snapshot **link = &ledger;
    while (*link && memcmp((*link)->receipt.file, receipt->file, sizeof(receipt->file)) != 0)
        link = &(*link)->next;
    return link;
}

const struct snapshot *pmrt_ledger_find(const struct receipt *receipt)
{
    return *link_to(receipt);
}

void pmrt_ledger_forget(const struct receipt *receipt)
{
    struct snapshot **link = link_to(receipt);
    if (*link)
        drop(link);
}

void pmrt_ledger_record(struct snapshot *snapshot)
{
    pmrt_ledger_forget(&snapshot->receipt);
    snapshot->next = ledger;
    ledger = snapshot;
}

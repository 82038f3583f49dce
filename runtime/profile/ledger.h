/*
 * What this process has already written, and where. A program may write its profile many times,
 * and each file must get each event once, so a file gets only what was counted since its last turn.
 */
#pragma once

#include "profile/serialize.h"

/* Where counts went. Two are of the same file if `file` is equal. */
struct receipt {
    uint64_t file[2];
    uint64_t start, end; /* of the last profile written to an ordinary file */
    bool whole;          /* that profile holds all that was counted until then */
};

/* The module's counts at one moment. */
struct snapshot {
    struct tally tally;
    struct receipt receipt;
    struct snapshot *next;
    size_t allocated;
};

/* Unless `frozen`, it only points to the live counters. NULL means that memory ran out. */
struct snapshot *pmrt_snapshot_take(const struct module *module, bool frozen);
struct snapshot *pmrt_snapshot_subtract(const struct module *module, const struct snapshot *now,
                                        const struct snapshot *before);
void pmrt_snapshot_free(struct snapshot *snapshot);

/* The counts that a file has, or NULL. A reset of the counters empties the ledger. */
const struct snapshot *pmrt_ledger_find(const struct receipt *receipt);

/* Takes over a frozen snapshot with its receipt, in place of any earlier one for that file. */
void pmrt_ledger_record(struct snapshot *snapshot);
void pmrt_ledger_forget(const struct receipt *receipt);

/* For a forked child whose parent had another thread in here. */
void pmrt_ledger_abandon(void);
void pmrt_ledger_clear(void);

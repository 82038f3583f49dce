#include "count/ops/instrumentation.h"

#include "base/number.h"
#include "format/counts.h"

#include <stdlib.h>
#include <string.h>

/* The last two move counters about without changing the hash. */
static const struct trait {
    uint64_t bit;
    const char *with, *without;
} traits[] = {
    {VARIANT_IR, "IR instrumentation (-fprofile-generate)",
     "front-end instrumentation (-fprofile-instr-generate)"},
    {VARIANT_BYTE_COVERAGE, "single-byte coverage", "counts"},
    {VARIANT_ENTRY_ONLY, "coverage of function entries only", "coverage of blocks"},
    {VARIANT_ENTRY_FIRST, "entry-first counters (-pgo-instrument-entry)", "the usual counters"},
    {VARIANT_LOOP_ENTRIES, "loop-entry counters (-pgo-instrument-loop-entries)",
     "the usual counters"},
};

static const char *describe(const struct trait *trait, uint64_t variant)
{
    return variant & trait->bit ? trait->with : trait->without;
}

struct error *instrumentation_admit(struct instrumentation *known, uint64_t variant,
                                    const char *source)
{
    if (!known->source) {
        *known = (struct instrumentation){variant, strdup(source)};
        TRY_ALLOC(known->source);
    }
    for (const struct trait *trait = traits; trait < traits + ARRAY_SIZE(traits); trait++)
        if ((known->variant ^ variant) & trait->bit)
            return error_note(error_new(ERROR_CONFLICT, "%s has %s, but %s has %s", known->source,
                                        describe(trait, known->variant), source,
                                        describe(trait, variant)),
                              "their counters mean different things; merge each sort on its own");
    return NULL;
}

struct error *instrumentation_check_parts(uint64_t first, uint64_t second)
{
    for (const struct trait *trait = traits; trait < traits + ARRAY_SIZE(traits); trait++)
        if ((first ^ second) & trait->bit)
            return error_note(
                error_new(ERROR_MISMATCH, "one of its profiles has %s, but another has %s",
                          describe(trait, first), describe(trait, second)),
                "their counters mean different things; %%m in LLVM_PROFILE_FILE gives each module "
                "a file of its own");
    return NULL;
}

void instrumentation_destroy(struct instrumentation *known)
{
    free(known->source);
    known->source = NULL;
}

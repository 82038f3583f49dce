#include "coverage/model/summary.h"

static void tally_add(struct coverage_tally *sum, struct coverage_tally addend)
{
    sum->covered += addend.covered;
    sum->total += addend.total;
}

void coverage_summary_add(struct coverage_summary *sum, const struct coverage_summary *addend)
{
    tally_add(&sum->lines, addend->lines);
    tally_add(&sum->regions, addend->regions);
    tally_add(&sum->functions, addend->functions);
    tally_add(&sum->instantiations, addend->instantiations);
    tally_add(&sum->branches, addend->branches);
    tally_add(&sum->mcdc, addend->mcdc);
}

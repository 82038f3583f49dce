/* `show --sample`. */
#pragma once

#include "cli/show.h"

struct show_sample_arguments {
    bool symbols;
    bool sections_only;
    bool flow_sensitive;
};

extern const struct option show_sample_options[];

MUST_CHECK struct error *show_samples(struct show_job *job,
                                      const struct show_sample_arguments *arguments);

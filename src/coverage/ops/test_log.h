/*
 * What each test counted, kept until the mappings are known. Most functions that a test runs, such
 * as those of its framework, count the same in many tests. So each distinct outcome of a function
 * is stored once, and a test is a list of outcomes.
 */
#pragma once

#include "count/codec/raw_binary.h"

#include <pthread.h>

struct outcome {
    uint64_t name_md5, hash;
    uint64_t *counters;
    uint32_t counter_count;
    uint32_t sum;      /* the place of its binary's sum in the count store */
    uint64_t place;    /* of its counters in the binary; the records of a weak function share one */
    uint64_t last_run; /* that had this outcome */
};

struct logged_test {
    struct span name;
    VECTOR(uint32_t) outcomes;
};

/* A zeroed log is empty. Any number of threads may add to it. */
struct test_log {
    VECTOR(struct logged_test) tests;
    VECTOR(struct outcome) outcomes;

    pthread_mutex_t lock;
    uint64_t run_count;
    struct map tests_by_name, outcomes_by_contents;
    struct arena arena;
};

/* Adds a run of `binary` to the test of that name. raw_run_decode() has checked the view. */
MUST_CHECK struct error *test_log_add_raw(struct test_log *log, struct span test, uint32_t sum,
                                          const struct raw_binary *binary,
                                          const struct raw_view *view);

MUST_CHECK struct error *test_log_add_profile(struct test_log *log, struct span test, uint32_t sum,
                                              const struct profile *profile);

void test_log_destroy(struct test_log *log);

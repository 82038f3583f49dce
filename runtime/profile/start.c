/*
 * Starts the runtime. The link flags ask for __llvm_profile_runtime, which brings this file in. A
 * program that defines the variable itself is left to make the calls that it wants.
 */
#include "profile/api.h"

static int ours;
extern int __llvm_profile_runtime __attribute__((weak, alias("ours")));

static bool starts_by_itself(void)
{
    const int *volatile chosen = &__llvm_profile_runtime;
    return chosen == &ours;
}

/* Before the program's own constructors, which may fork or crash. */
static void start_early(void)
{
    if (starts_by_itself())
        pmrt_join_run();
}

static void (*const first_constructor)(void)
    __attribute__((used, section(".init_array.00100"))) = start_early;

__attribute__((constructor)) static void start(void)
{
    if (starts_by_itself())
        __llvm_profile_initialize();
}

/* One name from each file of the API, so that the archive may stand before the objects. */
__attribute__((used)) static const void *const whole_api[] = {
    __llvm_profile_get_magic,  __llvm_profile_write_buffer, __llvm_profile_merge_from_buffer,
    __llvm_profile_write_file, __llvm_write_custom_profile,
};

/* The library's version and errors. */
#include "api/handles.h"

const char *pm_version(void)
{
    return PROFMILL_VERSION;
}

static const struct error *private_error(const struct pm_error *error)
{
    return (const struct error *)error;
}

enum pm_code pm_error_code(const struct pm_error *error)
{
    switch (private_error(error)->code) {
    case ERROR_NO_MEMORY:
        return PM_ERROR_NO_MEMORY;
    case ERROR_SYSTEM:
        return PM_ERROR_SYSTEM;
    case ERROR_USAGE:
        return PM_ERROR_USAGE;
    case ERROR_TRUNCATED:
        return PM_ERROR_TRUNCATED;
    case ERROR_MALFORMED:
        return PM_ERROR_MALFORMED;
    case ERROR_UNSUPPORTED:
        return PM_ERROR_UNSUPPORTED;
    case ERROR_MISMATCH:
        return PM_ERROR_MISMATCH;
    case ERROR_CONFLICT:
        return PM_ERROR_CONFLICT;
    }
    __builtin_unreachable();
}

const char *pm_error_message(const struct pm_error *error)
{
    return private_error(error)->message;
}

const char *pm_error_note(const struct pm_error *error)
{
    return private_error(error)->note;
}

void pm_error_free(struct pm_error *error)
{
    error_free((struct error *)error);
}

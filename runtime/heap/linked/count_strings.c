/* Counts the accesses of the functions in <string.h>. */
#include "heap/linked/count.h"

#include <ctype.h>
#include <stdlib.h>

/* Through `found`, or all `size` bytes if it is NULL. */
static size_t searched(const void *start, const void *found, size_t size)
{
    return found ? (size_t)((const char *)found - (const char *)start) + 1 : size;
}

static void count_string_search(const char *string, const char *found)
{
    count(string, found ? searched(string, found, 0) : string_size(string));
}

/* A comparison ends at the first difference, or with the strings. */
HOT_INLINE void count_comparison(const char *a, const char *b, size_t limit, bool ignore_case)
{
    size_t same = 0;
    while (same < limit && a[same] &&
           (ignore_case ? tolower((unsigned char)a[same]) == tolower((unsigned char)b[same])
                        : a[same] == b[same]))
        same++;
    count(a, smaller(same + 1, limit));
    count(b, smaller(same + 1, limit));
}

/*
 * The compiler turns its own copies and fills into the __memprof_ calls, so these run by the
 * million. A second function takes the rare cases, which spares the common one a stack frame.
 */
#define DEFINE_MEMORY_CALL(result, name, real, first, second, count_second)             \
    HOT_INLINE result counted_##name(first a, second b, size_t size)                    \
    {                                                                                   \
        __typeof__(&(real)) const next = NEXT(real);                                    \
        count(a, size);                                                                 \
        count_second;                                                                   \
        return next(a, b, size);                                                        \
    }                                                                                   \
    static __attribute__((noinline)) result rare_##name(first a, second b, size_t size) \
    {                                                                                   \
        return counted_##name(a, b, size);                                              \
    }                                                                                   \
    OVERRIDE result name(first a, second b, size_t size)                                \
    {                                                                                   \
        if (unlikely(!pmh_shadow_base || pmh_histogram_mode))                           \
            return rare_##name(a, b, size);                                             \
        return counted_##name(a, b, size);                                              \
    }

#define DEFINE_COPY(name, real) \
    DEFINE_MEMORY_CALL(void *, name, real, void *, const void *, count(b, size))
#define DEFINE_FILL(name) DEFINE_MEMORY_CALL(void *, name, memset, void *, int, (void)0)
#define DEFINE_COMPARE(name) \
    DEFINE_MEMORY_CALL(int, name, memcmp, const void *, const void *, count(b, size))

DEFINE_COPY(__memprof_memcpy, memcpy)
DEFINE_COPY(__memprof_memmove, memmove)
DEFINE_FILL(__memprof_memset)
DEFINE_COPY(memcpy, memcpy)
DEFINE_COPY(memmove, memmove)
DEFINE_FILL(memset)
DEFINE_COMPARE(memcmp)
DEFINE_COMPARE(bcmp)

OVERRIDE void *memchr(const void *bytes, int byte, size_t size)
{
    void *found = NEXT(memchr)(bytes, byte, size);
    count(bytes, searched(bytes, found, size));
    return found;
}

OVERRIDE void *memrchr(const void *bytes, int byte, size_t size)
{
    void *found = NEXT(memrchr)(bytes, byte, size);
    count(bytes, size);
    return found;
}

OVERRIDE void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size)
{
    void *found = NEXT(memmem)(bytes, size, wanted, wanted_size);
    count(bytes, size);
    count(wanted, wanted_size);
    return found;
}

OVERRIDE size_t strlen(const char *string)
{
    const size_t size = string_size(string);
    count(string, size);
    return size - 1;
}

OVERRIDE size_t strnlen(const char *string, size_t limit)
{
    const size_t length = NEXT(strnlen)(string, limit);
    count(string, smaller(length + 1, limit));
    return length;
}

OVERRIDE int strcmp(const char *a, const char *b)
{
    const int order = NEXT(strcmp)(a, b);
    count_comparison(a, b, SIZE_MAX, false);
    return order;
}

OVERRIDE int strncmp(const char *a, const char *b, size_t limit)
{
    const int order = NEXT(strncmp)(a, b, limit);
    count_comparison(a, b, limit, false);
    return order;
}

OVERRIDE int strcasecmp(const char *a, const char *b)
{
    const int order = NEXT(strcasecmp)(a, b);
    count_comparison(a, b, SIZE_MAX, true);
    return order;
}

OVERRIDE int strncasecmp(const char *a, const char *b, size_t limit)
{
    const int order = NEXT(strncasecmp)(a, b, limit);
    count_comparison(a, b, limit, true);
    return order;
}

OVERRIDE char *strchr(const char *string, int character)
{
    char *found = NEXT(strchr)(string, character);
    count_string_search(string, found);
    return found;
}

OVERRIDE char *strrchr(const char *string, int character)
{
    count(string, string_size(string));
    return NEXT(strrchr)(string, character);
}

OVERRIDE char *strstr(const char *string, const char *wanted)
{
    char *found = NEXT(strstr)(string, wanted);
    const size_t wanted_size = string_size(wanted);
    count(string, found ? (size_t)(found - string) + wanted_size - 1 : string_size(string));
    count(wanted, wanted_size);
    return found;
}

OVERRIDE size_t strspn(const char *string, const char *set)
{
    const size_t length = NEXT(strspn)(string, set);
    count(string, length + 1);
    count(set, string_size(set));
    return length;
}

OVERRIDE size_t strcspn(const char *string, const char *set)
{
    const size_t length = NEXT(strcspn)(string, set);
    count(string, length + 1);
    count(set, string_size(set));
    return length;
}

OVERRIDE char *strpbrk(const char *string, const char *set)
{
    char *found = NEXT(strpbrk)(string, set);
    count_string_search(string, found);
    count(set, string_size(set));
    return found;
}

OVERRIDE char *strcpy(char *to, const char *from)
{
    return __memprof_memcpy(to, from, string_size(from));
}

OVERRIDE char *stpcpy(char *to, const char *from)
{
    const size_t size = string_size(from);
    return (char *)__memprof_memcpy(to, from, size) + size - 1;
}

OVERRIDE char *strncpy(char *to, const char *from, size_t size)
{
    const size_t length = strnlen(from, size);
    count(to, size);
    NEXT(memset)(to + length, 0, size - length);
    return NEXT(memcpy)(to, from, length);
}

OVERRIDE char *strncat(char *to, const char *from, size_t limit)
{
    const size_t start = string_size(to) - 1, length = strnlen(from, limit);
    count(to, start);
    count(to + start, length + 1);
    NEXT(memcpy)(to + start, from, length);
    to[start + length] = '\0';
    return to;
}

OVERRIDE char *strcat(char *to, const char *from)
{
    return strncat(to, from, SIZE_MAX);
}

/* libc's own has no frame pointer, so the stack of its malloc would skip the caller. */
OVERRIDE char *strndup(const char *string, size_t limit)
{
    const size_t length = strnlen(string, limit);
    char *copy = malloc(length + 1);
    if (!copy)
        return NULL;
    copy[length] = '\0';
    return NEXT(memcpy)(copy, string, length);
}

OVERRIDE char *strdup(const char *string)
{
    return strndup(string, PTRDIFF_MAX);
}

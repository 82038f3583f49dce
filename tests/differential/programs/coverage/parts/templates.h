#include "macros.h"

template <class T> int sign(T x)
{
    if (x < 0 && x > -9) // A tab starts this line, and it has an é.
        return -1;

    if constexpr (sizeof(T) > 4) {
        LEAVE_IF(x > 50);
        return 2;
    }
    return sizeof(T) == 1 ? 0 : 1;
}

template <class T> struct Box {
    T value;
    Box(T first) : value(first > 3 ? first : 3)
    {
    }
    T never()
    {
        return value + 1;
    }
};

inline int unused(int x)
{
    return x ? 1 : 2;
}

static inline int local(int x)
{
    return OUTSIDE(x) ? 0 : x;
}

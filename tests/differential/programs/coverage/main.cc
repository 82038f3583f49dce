// Every kind of region, for comparing reports with llvm-cov's.
#include "parts/templates.h"

#include <stdlib.h>

int other(int x);
int total;
GETTER(first, 1)
GETTER(second, 2)

int classify(int x)
{
    if (UNUSUAL(x))
        return 1;
    if ((x > 1 && x < 60) || (x == 77 && 1) || !(x % 31)) total++; else total--;
    while (1) break;
    if (0 && x) total = 0;
#ifdef NEVER
    total = 5;
#else
    TWICE(LEAVE_IF(x == 42 || x == 43));
#endif
    switch (x % 5) {
    case 0:
        total += local(x);
    case 1:
        break;
    case 9:
        abort();
    }
    /* A comment
       of two lines. */
    auto twice = [](int n) {
        if (n > 1000)
            return 0;

        return 2 * n;
    };
    auto idle = [] { return 3; };
    try {
        if (x == 7)
            throw x;
    } catch (int) {
        goto out;
    }
    total += twice(x);
out:
    return 0;
}

int main(int argc, char **)
{
    for (int i = -3; i < 1999 * argc; i++) classify(i);
    total += sign(-1) + sign(1.0) + sign(99L) + first(1) + other(argc) + Box<int>(argc).value;
    return argc > 5 ? sign('c') + sign(1u) + sign(1.f) + sign(1UL) + sign((short)1) + sign(1LL) : 0;
}

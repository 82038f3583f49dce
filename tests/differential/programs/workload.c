/* Has something for each kind of count profile: branches, conditions, calls and copies. */
#include <stdlib.h>
#include <string.h>

static volatile int sink;
static char scratch[256];

static int twice(int x)
{
    return 2 * x;
}

static int half(int x)
{
    return x / 2;
}

static int (*volatile steps[])(int) = {twice, half, twice, abs};

/* Enough statements that the front end hashes them with MD5. */
#define LARGE_FUNCTION(name, ...)     \
    static int name(int x)            \
    {                                 \
        for (int i = 0; i < 3; i++) { \
            if (x % 2 && x > 10)      \
                sink++;               \
            if (x % 3 == 0 || x < 5)  \
                continue;             \
            while (x > 50)            \
                x -= 7;               \
            __VA_ARGS__;              \
        }                             \
        return x;                     \
    }

LARGE_FUNCTION(first, sink += x > 20)
LARGE_FUNCTION(second, sink += x != 9)
LARGE_FUNCTION(third, if (x <= 30) break)

int never_called(int x)
{
    return x ? 1 : 2;
}

int main(int argc, char **argv)
{
    const int rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    for (int i = 0; i < rounds; i++) {
        sink = steps[i % 7 % 4](first(i) + second(i) + third(i));
        memcpy(scratch, scratch + 128, (size_t)(i % 7 ? 8 : 4));
    }
    return 0;
}

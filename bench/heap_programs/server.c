/*
 * Holds five million blocks and keeps allocating. For each line of input it prints the longest
 * time, in microseconds, that one malloc and free have taken since the line before.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    LIVE_BLOCKS = 5000000
};

static void *volatile held[LIVE_BLOCKS];

static long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(void)
{
    for (size_t i = 0; i < LIVE_BLOCKS; i++)
        held[i] = malloc(32);
    char line[16];
    for (long longest = 0;; longest = 0) {
        for (size_t i = 0; poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0; i++) {
            const long start = microseconds();
            free(held[i % LIVE_BLOCKS]);
            held[i % LIVE_BLOCKS] = malloc(32);
            const long taken = microseconds() - start;
            longest = taken > longest ? taken : longest;
        }
        if (!fgets(line, sizeof(line), stdin))
            return 0;
        printf("%ld\n", longest);
        fflush(stdout);
    }
}

/*
 * Holds five million blocks, prints its PID, and allocates until its input has something to read.
 * Then it prints the longest time that one round took, in milliseconds.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    BLOCK_COUNT = 5 * 1000 * 1000
};

static void *volatile blocks;

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(void)
{
    for (int i = 0; i < BLOCK_COUNT; i++) {
        void **block = malloc(24);
        if (!block)
            return 1;
        *block = blocks;
        blocks = block;
    }
    printf("%d\n", getpid());
    fflush(stdout);
    double longest = 0, before = milliseconds();
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0) {
        void *volatile block = malloc(100);
        free(block);
        const double now = milliseconds();
        longest = now - before > longest ? now - before : longest;
        before = now;
    }
    printf("%.1f\n", longest);
    return 0;
}

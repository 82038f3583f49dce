/*
 * Threads that do little but allocate. Usage: threads PATTERN THREADS BLOCKS_EACH
 *
 *   own     each replaces blocks of its own at random
 *   shared  each replaces blocks in a common table, so that most are freed by another thread
 *   grow    each keeps every fourth block, so that the program is always at its peak
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TABLE_SIZE = 4096,
    MOST_THREADS = 1024,
};

static long blocks_each;
static void *_Atomic common[TABLE_SIZE];

static unsigned draw(unsigned *state)
{
    return (*state = *state * 1664525 + 1013904223) >> 8;
}

/* Gives 16 contexts of 3 to 18 frames. */
static __attribute__((noinline)) void **make(unsigned depth, size_t size)
{
    void **block = depth > 0 ? make(depth - 1, size) : malloc(size);
    if (!block)
        abort();
    *(void *volatile *)block = NULL;
    return block;
}

static void **make_next(long i, unsigned *state)
{
    return make((unsigned)(i / 64 % 16), 16 + draw(state) % 240);
}

static void *own(void *seed)
{
    unsigned state = (unsigned)(size_t)seed;
    void *table[TABLE_SIZE] = {0};
    for (long i = 0; i < blocks_each; i++) {
        void **entry = &table[draw(&state) % TABLE_SIZE];
        free(*entry);
        *entry = make_next(i, &state);
    }
    for (size_t i = 0; i < TABLE_SIZE; i++)
        free(table[i]);
    return NULL;
}

static void *shared(void *seed)
{
    unsigned state = (unsigned)(size_t)seed;
    for (long i = 0; i < blocks_each; i++) {
        void *block = make_next(i, &state);
        free(atomic_exchange(&common[draw(&state) % TABLE_SIZE], block));
    }
    return NULL;
}

static void *grow(void *seed)
{
    unsigned state = (unsigned)(size_t)seed;
    void **kept = NULL;
    for (long i = 0; i < blocks_each; i++) {
        void **block = make_next(i, &state);
        if (i % 4 == 0) {
            *block = kept;
            kept = block;
        } else {
            free(block);
        }
    }
    return kept;
}

int main(int argc, char **argv)
{
    const long count = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    blocks_each = strtol(argv[3], NULL, 10);
    void *(*work)(void *) = strcmp(argv[1], "own") == 0      ? own
                            : strcmp(argv[1], "shared") == 0 ? shared
                                                             : grow;
    pthread_t threads[MOST_THREADS];
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, (void *)(i + 1)) != 0)
            return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", count * blocks_each);
    return 0;
}

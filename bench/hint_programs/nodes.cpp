// A list whose nodes lie between seven times as many records of the same size, which are written
// once and never read. No allocator can part the two by their size.
// Usage: nodes ROUNDS
#include <cstdio>
#include <cstdlib>

struct Node {
    Node *next;
    long values[3];
};

extern "C" __attribute__((noinline)) long hot_phase(Node *list, long rounds)
{
    long sum = 0;
    for (long round = 0; round < rounds; round++)
        for (Node *node = list; node; node = node->next)
            sum += node->values[0]++;
    return sum;
}

Node *records;

int main(int, char **argv)
{
    Node *list = nullptr;
    for (long i = 0; i < 100000; i++) {
        list = new Node{list, {i}};
        for (long j = 0; j < 7; j++)
            records = new Node{records, {j}};
    }
    std::printf("%ld\n", hot_phase(list, std::atol(argv[1])));
}

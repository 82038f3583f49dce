// A list whose nodes lie between seven times as many records of the same size, which are written
// once and never read. No allocator can part the two by their size.
// Usage: nodes ROUNDS
#include "touched.h"

#include <cstdlib>

struct Node {
    Node *next;
    long values[3];
};

Node *records;

int main(int, char **argv)
{
    Node *list = nullptr;
    for (long i = 0; i < 100000; i++) {
        list = new Node{list, {i}};
        for (long j = 0; j < 7; j++)
            records = new Node{records, {j}};
    }
    start_phase();
    long sum = 0;
    for (long round = std::atol(argv[1]); round > 0; round--)
        for (Node *node = list; node; node = node->next)
            sum += node->values[0]++;
    end_phase(sum);
}

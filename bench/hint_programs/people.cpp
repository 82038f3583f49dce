// Builds a document with nlohmann-json, and then reads one field of each record again and again.
// Usage: people ROUNDS
#include "touched.h"

#include <nlohmann/json.hpp>

int main(int, char **argv)
{
    nlohmann::json people;
    for (int i = 0; i < 40000; i++)
        people.push_back({{"id", i},
                          {"name", "a user with the number " + std::to_string(i)},
                          {"tags", {"red", "green", i % 7}},
                          {"address", {{"street", "Long Street"}, {"number", i % 300}}}});
    start_phase();
    long sum = 0;
    for (long round = std::atol(argv[1]); round > 0; round--)
        for (const nlohmann::json &person : people)
            sum += person["id"].get<long>();
    end_phase(sum);
}

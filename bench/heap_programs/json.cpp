// Builds, prints, parses and copies a JSON document with nlohmann-json.
#include <cstdio>
#include <nlohmann/json.hpp>
#include <string>

int main()
{
    nlohmann::json people;
    for (int i = 0; i < 20000; i++)
        people.push_back({{"id", i},
                          {"name", "a user with the number " + std::to_string(i)},
                          {"tags", {"red", "green", i % 7}},
                          {"address", {{"street", "Long Street"}, {"number", i % 300}}}});
    const std::string text = people.dump();
    size_t total = 0;
    for (int round = 0; round < 4; round++) {
        const nlohmann::json parsed = nlohmann::json::parse(text);
        nlohmann::json copy = parsed;
        copy[0]["id"] = round;
        total += copy.size() + (copy == people);
    }
    std::printf("%zu\n", total);
}

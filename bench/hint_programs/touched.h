// Measures the anonymous memory that a phase of the program touches, by the kernel's count.
#include <cstdio>

inline void start_phase()
{
    if (std::FILE *file = std::fopen("/proc/self/clear_refs", "w")) {
        std::fputs("1", file);
        std::fclose(file);
    }
}

// Prints the phase's result, and then the KiB that it touched.
inline void end_phase(long result)
{
    std::FILE *file = std::fopen("/proc/self/smaps", "r");
    long total = 0, touched = 0, size;
    for (char line[512]; file && std::fgets(line, sizeof(line), file);) {
        std::sscanf(line, "Referenced: %ld", &touched);
        if (std::sscanf(line, "Anonymous: %ld", &size) == 1 && size > 0)
            total += touched;
    }
    std::printf("%ld %ld\n", result, total);
}

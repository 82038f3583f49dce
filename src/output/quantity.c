#include "output/quantity.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct quantity in_bytes(uint64_t bytes)
{
    struct quantity result;
    const char *unit = "KMGTPE";
    double value = (double)bytes / 1024;
    for (; value >= 1023.5; unit++)
        value /= 1024;
    const int decimals = (value < 99.95) + (value < 9.995);
    if (bytes < 1024)
        snprintf(result.text, sizeof(result.text), "%" PRIu64 " B", bytes);
    else
        snprintf(result.text, sizeof(result.text), "%.*f %ciB", decimals, value, *unit);
    return result;
}

struct quantity in_time(double milliseconds)
{
    struct quantity result = {"under 1 ms"};
    if (milliseconds >= 1000)
        snprintf(result.text, sizeof(result.text), "%.10g s", floor(milliseconds / 100) / 10);
    else if (milliseconds >= 1)
        snprintf(result.text, sizeof(result.text), "%d ms", (int)milliseconds);
    return result;
}

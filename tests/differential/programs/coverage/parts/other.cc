#include "templates.h"

int other(int x)
{
    return x > 2 ? Box<long>(x).value : sign(x) + sign(-2.0);
}

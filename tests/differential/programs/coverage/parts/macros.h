#define OUTSIDE(x) (x < 0 || x > 100)
#define UNUSUAL(x) (OUTSIDE(x) && x != 700)
#define TWICE(statement) \
    statement;           \
    statement
#define LEAVE_IF(condition) \
    do {                    \
        if (condition)      \
            return -1;      \
    } while (0)
#define GETTER(name, value)   \
    int name(int x)           \
    {                         \
        return x ? value : 0; \
    }

#include "base/cleanup.h"
#include "object/demangle.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void check(const char *symbol, enum demangle_style style, const char *readable)
{
#ifndef PROFMILL_DEMANGLE
    readable = symbol;
#endif
    AUTO(buffer) out = {0};
    buffer_char(&out, '>');
    demangle(span_of(symbol), style, &out);
    buffer_char(&out, '\0');
    assert_int_equal(out.data[0], '>');
    assert_string_equal(out.data + 1, readable);
}

static void cxx(void **state)
{
    (void)state;
    check("_ZN2ns5parseIiEEbPKc", DEMANGLE_NAME, "ns::parse<int>");
    check("_ZN2ns5parseIiEEbPKc", DEMANGLE_SIGNATURE, "bool ns::parse<int>(char const*)");
    check("_ZN2ns6toTypeIiTnNSt9enable_ifIXgtstT_Li1EEiE4typeELi0EEEvS2_", DEMANGLE_SIGNATURE,
          "ns::toType<int>...");
}

static void rust(void **state)
{
    (void)state;
    check("_ZN4core3ptr13drop_in_place17h1b2c3d4e5f607189E", DEMANGLE_NAME,
          "core::ptr::drop_in_place");
    check("_RNvNtCs1234_7mycrate3foo3bar", DEMANGLE_SIGNATURE, "mycrate::foo::bar");
}

static void other_names_stay(void **state)
{
    (void)state;
    static const char *const names[] = {"", "main", "i", "_start", "_ZN2ns5par", "_RNvNtCs12"};
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
        check(names[i], DEMANGLE_SIGNATURE, names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(cxx), cmocka_unit_test(rust),
                                       cmocka_unit_test(other_names_stay)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

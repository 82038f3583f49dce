"""The hints library, what `wrap` adds for it, and `pgo --heap`."""
import re
from pathlib import Path

import pytest

from support.profiled import native_only
from support.projects import pgo, write_files
from support.tools import BUILD, ROOT, profmill, run, tool

pytestmark = native_only
LIBRARY = BUILD / "lib/profmill/libprofmill_hints.a"

CLIENT = r"""
    #include <cassert>
    #include <cstdio>
    #include <cstdlib>
    #include <cstring>
    #include <initializer_list>
    #include <new>
    #include <pthread.h>
    enum class __hot_cold_t : unsigned char {};
    using std::align_val_t, std::nothrow, std::nothrow_t;
    #define DECLARE(...) void *operator new(__VA_ARGS__); void *operator new[](__VA_ARGS__);
    DECLARE(size_t, __hot_cold_t)
    DECLARE(size_t, const nothrow_t &, __hot_cold_t)
    DECLARE(size_t, align_val_t, __hot_cold_t)
    DECLARE(size_t, align_val_t, const nothrow_t &, __hot_cold_t)
    #ifdef OWN_NEW
    void *operator new(size_t size) {
        if (size >> 50) throw std::bad_alloc();
        return (char *)malloc(size + 16) + 16;
    }
    void operator delete(void *block) noexcept { free((char *)block - 16); }
    #endif

    const align_val_t aligned{256};
    void *allocate(int form, size_t size, __hot_cold_t hint) {
        switch (form) {
        case 0: return operator new(size, hint);
        case 1: return operator new[](size, hint);
        case 2: return operator new(size, nothrow, hint);
        case 3: return operator new[](size, nothrow, hint);
        case 4: return operator new(size, aligned, hint);
        case 5: return operator new[](size, aligned, hint);
        case 6: return operator new(size, aligned, nothrow, hint);
        default: return operator new[](size, aligned, nothrow, hint);
        }
    }

    // Whether the kernel has been told to keep huge pages away from the block.
    bool is_on_small_pages(void *block) {
        FILE *maps = fopen("/proc/self/smaps", "r");
        char line[999];
        bool within = false, small = false;
        for (size_t start, end; fgets(line, sizeof line, maps);)
            if (sscanf(line, "%zx-%zx ", &start, &end) == 2)
                within = start <= (size_t)block && (size_t)block < end;
            else if (within && strstr(line, "VmFlags:"))
                small = strstr(line, " nh");
        fclose(maps);
        return small;
    }

    void *blocks[8];
    void *release(void *) {
        for (int form = 0; form < FORMS; form++)
            if (form < 4 && form % 2) operator delete[](blocks[form]);
            else if (form < 4) operator delete(blocks[form]);
            else if (form % 2) operator delete[](blocks[form], aligned);
            else operator delete(blocks[form], aligned);
        return nullptr;
    }

    int main() {
        for (int hint : {128, 222, 254, 1}) {
            for (int form = 0; form < FORMS; form++) {
                memset(blocks[form] = allocate(form, 32, __hot_cold_t(hint)), 1, 32);
                assert((size_t)blocks[form] % (form < 4 ? 16 : 256) == 0);
                printf("%d", is_on_small_pages(blocks[form]));
            }
            printf(" ");
            pthread_t other;
            pthread_create(&other, nullptr, release, nullptr);
            pthread_join(other, nullptr);
        }
        static int handled;
        for (int form = 0; form < FORMS; form++) {
            assert(allocate(form, 0, __hot_cold_t(1)));
            std::set_new_handler([] { handled++; std::set_new_handler(nullptr); });
            try {
                printf(allocate(form, size_t(1) << 60, __hot_cold_t(1)) ? "?" : "n");
            } catch (std::bad_alloc &) {
                printf("t");
            }
        }
        printf(" %d", handled);
    }
"""
WARM = "00000000 " * 3


@pytest.mark.parametrize("flags, expected", [
    (["-DFORMS=8", "-ljemalloc"], WARM + "11111111 ttnnttnn 8"),
    (["-DFORMS=8"], WARM + "00000000 ttnnttnn 8"),
    (["-DFORMS=1", "-ljemalloc", "-DOWN_NEW"], "0 0 0 0 t 0"),
])
def test_the_eight_forms(flags, expected):
    write_files({"client.cpp": CLIENT})
    run(tool("clang++-22"), "-std=c++17", "-fno-sized-deallocation", "client.cpp", LIBRARY, *flags)
    assert run("./a.out").stdout == expected


SHOP = r"""
    #include <cstdlib>
    #include <cstring>
    #include <unistd.h>
    struct Block { long words[1024]; };
    void *volatile kept;
    volatile long sum;
    __attribute__((noinline)) Block *shared() { return new Block; }
    __attribute__((noinline)) Block *tail_call() { return new Block; }
    void use(volatile Block *block) { for (int i = 0; i < 2000000; i++) sum += block->words[7]; }
    struct Guard { ~Guard() { sum = 0; } };
    void inlined_late(int);
    int main() {
        for (int i = 0; i < 128; i++) kept = new Block;
        for (int i = 0; i < 64; i++) kept = tail_call();
        for (int i = 0; i < 32; i++) kept = shared();
        for (int i = 0; i < 16; i++) kept = malloc(sizeof(Block));
        kept = realpath("/", nullptr);
        for (int i = 0; i < 480000; i++) { Guard guard; inlined_late(i); }
        for (int i = 0; i < 8; i++) { Guard guard; kept = new Block; }
        use(shared());
        use(new Block);
        usleep(1200000);
    }
    #define FOUR(statement) statement statement statement statement
    void inlined_late(int i) { FOUR(FOUR(sum += i;)) if (i % 10000 == 0) kept = new Block; }
"""


def fates(report):
    """The sites under each heading of the report, by a word of that heading."""
    found = {}
    for heading, rows in re.findall(r"sites? got (.*)\n((?:  .*\n)*)", report):
        word = re.search("a hint|malloc|ThinLTO|library|destructor", heading)[0]
        found[word] = [" ".join(row.split()) for row in rows.splitlines()]
    return found


@pytest.mark.parametrize("release, flags", [(19, ""), (22, ""), (22, "-flto=thin -fuse-ld=lld")])
def test_pgo_says_which_cold_sites_got_a_hint(release, flags):
    write_files({"shop.cpp": SHOP})
    build = f"{tool(f'clang++-{release}')} -O2 -Werror {flags} shop.cpp -o shop"
    result = pgo(build, "/bin/true; ./shop", "--heap")
    assert "warning" not in result.stderr
    found = fates(result.stdout)
    hinted = ["1.00 MiB shop.cpp:13 main", "512 KiB shop.cpp:8 tail_call",
              "384 KiB shop.cpp:25 inlined_late"]
    shared = ["256 KiB shop.cpp:7 shared"]
    assert found.pop("a hint") == (hinted + shared if flags else hinted)
    assert found.pop("ThinLTO", []) == ([] if flags else shared)
    assert found.pop("malloc") == ["128 KiB shop.cpp:16 main"]
    assert any("shop.cpp:17" in row for row in found.pop("library"))
    assert found == {"destructor": ["64.0 KiB shop.cpp:19 main"]}
    assert "libjemalloc" in run("readelf", "-d", "shop").stdout


def test_a_compiler_too_old_for_hints():
    write_files({"shop.cpp": SHOP})
    errors = pgo(f"{tool('clang++-16')} -O2 shop.cpp", "./a.out", "--heap", status=1).stderr
    assert "--heap needs clang 19 or later" in errors


def test_the_recipe_in_the_manual_yields_hints():
    recipe = re.search(r"```sh\n(.*?)```", (ROOT / "docs/heap-profiles.md").read_text(), re.S)[1]
    write_files({"app.cpp": SHOP.replace("1200000", "2200000")})
    recipe = recipe.replace("clang++", tool("clang++-22"))
    run("sh", "-ec", recipe.replace("profmill ", f"{BUILD}/bin/profmill "))
    assert "_Znwm12__hot_cold_t" in run("nm", "app").stdout
    run("./app")

    # A library gets the hints, but leaves the choice of the allocator to its program.
    use = "-fmemory-profile-use=app.memprofdata"
    profmill("wrap", "clang++-22", "-O2", use, "-shared", "-fPIC", "-Wl,-z,defs", "app.cpp")
    assert "jemalloc" not in run("readelf", "-d", "a.out").stdout
    assert "static program" in profmill("wrap", "clang++-22", use, "-static", "app.cpp").stderr
    Path("c.c").write_text("int main(void) {}")
    profmill("wrap", "clang-22", use, "c.c")
    assert "jemalloc" not in run("readelf", "-d", "a.out").stdout

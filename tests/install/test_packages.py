"""The tarball, the .deb and a build of a fresh clone each work outside the checkout."""
import os
import re
import shlex

import pytest

from support.counts import Function, merged, text, write
from support.heap_profiles import record
from support.tools import BUILD, ROOT, SANITIZED, clang, run, tool

pytestmark = pytest.mark.skipif(SANITIZED, reason="packages are not made from sanitized builds")

EXAMPLE = ROOT / "examples/library"

PROGRAM = """#include <stdlib.h>
void *volatile kept;
__attribute__((noinline)) void work(int i) { if (i % 4 == 0) kept = malloc(64); }
int main(void) { for (volatile int i = 0; i < 100; i++) work(i); }
"""

# It takes names that the library uses inside itself.
CPP_CONSUMER = """#include <profmill/profmill.h>
#include <iostream>
extern "C" { int error_new, merger_add, file_load; void warning() {} }
int main(int, char **argv)
{
    pm_profile *profile;
    pm_function function{};
    function.size = sizeof(function);
    if (pm_profile_open(argv[1], nullptr, &profile) || !pm_profile_function(profile, 0, &function))
        return 1;
    std::cout << "profmill " << pm_version() << ' ' << function.name << '\\n';
}
"""


def pack(generator, folder):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder,
        timeout=500)
    return next(folder.glob("profmill*.*"))


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    archive = pack("TGZ", folder)
    run("tar", "-xf", archive, "-C", folder)
    return (folder / archive.name.removesuffix(".tar.gz")).rename(folder / "moved")


@pytest.fixture(scope="module")
def deb_file(tmp_path_factory):
    tool("dpkg-shlibdeps")
    return pack("DEB", tmp_path_factory.mktemp("deb"))


@pytest.fixture(scope="module")
def deb(deb_file):
    run("dpkg-deb", "--extract", deb_file, deb_file.parent / "root")
    return deb_file.parent / "root/usr"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """What is committed, not what is in the working tree. Unoptimized, to save time."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    folder = tmp_path_factory.mktemp("clone")
    source, prefix = folder / "the source", folder / "the prefix"
    run("git", "clone", "--quiet", ROOT.as_uri(), source)
    run("cmake", "-S", source, "-B", source / "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None")
    run("cmake", "--build", source / "build", "-j", len(os.sched_getaffinity(0)), timeout=500)
    run("cmake", "--install", source / "build", "--prefix", prefix)
    run("rm", "-rf", source)
    return prefix


@pytest.fixture(params=["tarball", "deb", "clone"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_the_pgo_loop_with_the_installed_runtime(prefix):
    source = write("p.c", PROGRAM)
    linked = run(prefix / "bin/profmill", "wrap", tool("clang-22"), "-O1", "-fprofile-generate",
                 source, "-o", "program", "-Wl,--trace").stdout
    assert f"{prefix}/lib/profmill/libprofmill_profile" in linked
    for _ in range(2):
        run("./program", env={"LLVM_PROFILE_FILE": "raw/%p.profraw"})
    run("llvm-profdata", "merge", "-o", "p.profdata", "raw",
        env={"PATH": prefix / "libexec/profmill"})
    ir = clang(22, "-O1", "-fprofile-use=p.profdata", "-Werror", "-S", "-emit-llvm", source,
               "-o", "-").stdout
    assert '"function_entry_count", i64 200}' in ir


def test_the_heap_runtimes_are_found(prefix):
    source = write("p.c", PROGRAM)
    run(prefix / "bin/profmill-wrap", tool("clang-22"), "-g", "-fmemory-profile", source, "-o", "p")
    assert "pmrt_" in run("nm", "p").stdout
    report = run(prefix / "bin/profmill", "heap", "report", record("p", "heap.raw")).stdout
    assert "p.c:3" in report
    run("cc", "-g", source, "-o", "plain")
    result = run(prefix / "bin/profmill", "heap", "run", "--", "./plain")
    assert "p.c:3" in result.stdout + result.stderr


def test_the_deb_is_the_tarball_below_usr(deb_file, deb, tarball):
    def files(prefix):
        return {str(path.relative_to(prefix)) for path in prefix.rglob("*")}

    assert files(deb) == files(tarball) > {
        "share/man/man1/profmill-merge.1.gz", "share/bash-completion/completions/profmill",
        "share/zsh/vendor-completions/_profmill", "share/doc/profmill/copyright"}
    assert "libdeflate0" in run("dpkg-deb", "--field", deb_file, "Depends").stdout


def test_no_installed_file_names_the_checkout(tarball):
    assert run("grep", "-rlF", "-e", ROOT, "-e", BUILD, tarball, status=None).stdout == ""


def test_the_installed_docs_have_no_dead_link(tarball):
    docs = tarball / "share/doc/profmill"
    for page in docs.glob("*.md"):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = docs / (path or page.name)
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w-]", "", title.replace(" ", "-"))
                                  for title in titles], (page.name, anchor)
    assert os.access(docs / "examples/shards/merge-shards", os.X_OK)


def counts():
    return write("counts", text([Function("cold", 1, [2]), Function("hot", 2, [1, 70])]))


def assert_example_works(program, **options):
    assert run(program, "sum", counts(), counts(), **options).stdout == (
        "hot has the highest count, 140\n")
    assert merged("sum") == merged(counts(), counts())


def pkg_config(prefix, *options):
    return shlex.split(run("pkg-config", *options, "profmill",
                           env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout)


def needs_shared_library(program):
    return "libprofmill.so.0" in run("readelf", "-d", program).stdout


def test_the_example_through_cmake(prefix):
    run("cmake", "-S", EXAMPLE, "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")
    for program, shared in ("build/hottest", True), ("build/hottest_static", False):
        assert needs_shared_library(program) == shared
        assert_example_works(program)


def test_the_example_through_pkg_config(tarball):
    command = ["cc", "-std=c99", "-pedantic-errors", EXAMPLE / "hottest.c"]
    run(*command, "-o", "shared", *pkg_config(tarball, "--cflags", "--libs"))
    assert needs_shared_library("shared")
    assert_example_works("./shared", env={"LD_LIBRARY_PATH": tarball / "lib"})
    run(*command, "-o", "static", "-static", *pkg_config(tarball, "--cflags", "--libs", "--static"))
    assert_example_works("./static")


@pytest.mark.parametrize("compiler", [["c++"], ["clang++-22", "-fuse-ld=lld"]], ids=["gcc", "lld"])
def test_a_cpp_program_links_the_archive(compiler, tarball):
    flags = pkg_config(tarball, "--cflags", "--libs", "--static")
    run(tool(compiler[0]), *compiler[1:], "-std=c++11", "-pedantic-errors", "-Wall", "-Werror",
        write("main.cpp", CPP_CONSUMER), "-o", "program",
        *(re.sub("^-lprofmill$", "-l:libprofmill.a", flag) for flag in flags))
    version = run(tarball / "bin/profmill", "--version").stdout.splitlines()[0]
    assert run("./program", counts()).stdout == f"{version} cold\n"
    assert ["profmill", *pkg_config(tarball, "--modversion")] == version.split()

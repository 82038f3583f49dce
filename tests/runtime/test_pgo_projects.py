"""`profmill pgo` under each build system. Real programs then run fewer instructions."""
import re
import shlex
import shutil
from pathlib import Path

from support.profiled import native_only
from support.projects import pgo, write_c_project, write_files
from support.tools import run, tool

pytestmark = native_only


def instructions(*command):
    result = run(tool("valgrind"), "--tool=cachegrind", "--cache-sim=no",
                 "--cachegrind-out-file=/dev/null", *command)
    return int(re.search(r"I +refs: +([\d,]+)", result.stderr)[1].replace(",", "")), result.stdout


def assert_gain(build, program, least):
    """It is trained on a small input, and counted on a larger one."""
    result = pgo(build, f"{program} 1", "--runs=2",
                 f"--measure={program} 1 && (test -e plain || cp {program} plain)")
    assert "The build used 100.0%" in result.stdout
    (before, expected), (after, output) = instructions("./plain", 3), instructions(program, 3)
    print(before, after)
    assert output == expected and after < before * (1 - least)
    return shlex.split(result.stdout.splitlines()[-1])[1:]


def test_stb_image_with_make():
    write_files({"Makefile": "codec: codec.c ; clang-22 -O2 $< -lm -o $@", "codec.c": r"""
        #define STB_IMAGE_STATIC
        #define STB_IMAGE_IMPLEMENTATION
        #define STBI_ONLY_PNG
        #define STB_IMAGE_WRITE_STATIC
        #define STB_IMAGE_WRITE_IMPLEMENTATION
        #include <stb/stb_image.h>
        #include <stb/stb_image_write.h>
        int main(int argc, char **argv)
        {
            int side = 100 * atoi(argv[1]), size, width, height, channels;
            unsigned char *pixels = malloc(side * side * 3);
            for (int i = 0; i < side * side * 3; i++)
                pixels[i] = i * i / 4096 % 200 + rand() % 3;
            unsigned char *png = stbi_write_png_to_mem(pixels, 0, side, side, 3, &size);
            unsigned char *again = stbi_load_from_memory(png, size, &width, &height, &channels, 3);
            printf("%d %d\n", size, memcmp(pixels, again, side * side * 3));
        }"""})
    assert_gain("make", "./codec", 0.01)


def test_nlohmann_json_with_cmake():
    write_files({"parse.cpp": r"""
        #include <cstdio>
        #include <nlohmann/json.hpp>
        int main(int, char **argv)
        {
            std::string text = "[";
            for (int i = 0; i < 2000 * std::atoi(argv[1]); i++)
                text += R"({"name": "number )" + std::to_string(i) + R"(", "tags": [1, true]},)";
            std::printf("%zu\n", nlohmann::json::parse(text + "0]").size());
        }""", "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.18)
        project(parse CXX)
        add_executable(parse parse.cpp)"""})
    run(tool("cmake"), "-B", "b", f"-DCMAKE_CXX_COMPILER={tool('clang++-22')}",
        "-DCMAKE_CXX_FLAGS=-O2")
    assert_gain("cmake --build b", "b/parse", 0.05)


def test_regex_syntax_with_cargo_and_a_dependency():
    """The library is made a program, so that rustc compiles only the code that it reaches."""
    registry = Path("/usr/share/cargo/registry")
    shutil.copytree(next(registry.glob("regex-syntax-*")) / "src", "src")
    shutil.copytree(next(registry.glob("strsim-*")), "vendor/strsim")
    write_files({"Cargo.toml": """
        [package]
        name = "parse"
        version = "0.1.0"
        edition = "2018"
        [dependencies]
        strsim = '*'""", ".cargo/config.toml": """
        source.crates-io.replace-with = "vendor"
        source.vendor.directory = "vendor"
        """, "main.rs": r"""
        fn main() {
            let rounds: usize = std::env::args().nth(1).unwrap().parse().unwrap();
            let parse = |i| ast::parse::Parser::new()
                .parse(&format!("(ab|c{}d)+[a-f0-9]*x?(hello|world)", i))
                .unwrap().span().end.offset;
            println!("{}", (0..rounds * 500).map(parse).sum::<usize>());
            println!("{}", strsim::osa_distance("kitten", "sitting"));
        }"""})
    run("sh", "-c", "cat src/lib.rs main.rs >src/main.rs && rm src/lib.rs")
    build = f"{tool('cargo')} build --release --offline"
    flags = assert_gain(build, "target/release/parse", 0.05)

    # The printed flag gives the same gain under plain cargo, in another checkout.
    optimized = instructions("target/release/parse", 3)[0]
    shutil.copytree(".", "../moved", ignore=shutil.ignore_patterns("target"))
    run(*build.split(), cwd="../moved", env={"RUSTFLAGS": " ".join(flags)}, timeout=500)
    assert abs(instructions("../moved/target/release/parse", 3)[0] / optimized - 1) < 0.01


def assert_all_used(build, train):
    result = pgo(build, train)
    assert "used 100.0% of the profile's counts: 3 of 3 functions" in result.stdout
    assert "warning" not in result.stderr


def test_meson():
    write_c_project()
    write_files({"meson.build": """
        project('app', 'c', default_options: ['buildtype=release', 'werror=true'])
        test('app', executable('app', 'main.c', link_with: shared_library('walk', 'walk.c')))"""})
    run(tool("meson"), "setup", "b", env={"CC": tool("clang-22")})
    assert_all_used("ninja -C b", "meson test -C b")


def test_libtool():
    write_c_project()
    write_files({
        "configure.ac": "AC_INIT(app, 1)\nAM_INIT_AUTOMAKE(foreign no-dependencies)\n"
                        "LT_INIT(disable-static)\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n",
        "Makefile.am": "lib_LTLIBRARIES = libwalk.la\nlibwalk_la_SOURCES = walk.c\n"
                       "bin_PROGRAMS = app\napp_SOURCES = main.c\napp_LDADD = libwalk.la\n"})
    tool("libtoolize")
    run(tool("autoreconf"), "-i")
    run("./configure", f"CC={tool('clang-22')}", timeout=500)
    assert_all_used("make", "./app")

"""llvm-cov's options, the calls that other tools make, and two real ones from end to end."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.cov import write
from support.debuginfod import debuginfod_serving
from support.llvm_cov import (LLVM_COV, assert_same_as_llvm, compile_program, llvm_cov, parse_lcov,
                              real_llvm_cov, run_and_merge)
from support.tools import run, tool

SOURCES = {
    "src/lib.h": "#define SMALL(x) (x < 9)\ninline int f(int x) { return !(SMALL(x) && x); }\n",
    "src/a.cc": '#include "lib.h"\nint main(int argc, char **) {\n  return f(argc);\n}\n',
    "src/libfuzzer/b.cc": "int g(int x) { return x; }\nint main() { return g(0); }\n",
}

CARGO = ("-instr-profile=profile -object a -object b "
         "-ignore-filename-regex /rustc/|lib\\-x|libfuzzer")
FUZZ = ("-instr-profile=profile -object=a -path-equivalence=/,/ "
        "-ignore-filename-regex=.*src/libfuzzer/.*")
CHROMIUM = "-instr-profile profile a -object b -arch=x86_64 -arch=x86_64 src"
SHOW = ("-show-instantiations=false -show-line-counts-or-regions -show-expansions "
        "-show-branches=count -show-mcdc -Xdemangler=c++filt")
CALLS = {
    "cargo-llvm-cov report": f"report -use-color=1 {CARGO}",
    "cargo-llvm-cov lcov": f"export -format=lcov -summary-only -skip-functions {CARGO}",
    "cargo-llvm-cov json": f"export -format=text -use-color=0 {CARGO}",
    "cargo-llvm-cov text": f"show -format=text {SHOW} {CARGO}",
    "grcov": "export a --instr-profile profile --format lcov",
    "Bazel": "export -instr-profile profile -format=lcov -ignore-filename-regex=^/no/.+ -object a",
    "OSS-Fuzz summary": f"export -summary-only {FUZZ} -object=b --sources src",
    "OSS-Fuzz text": f"show -line-coverage-gt=0 --show-branches=count --show-expansions {FUZZ}",
    "Chromium lcov": "export -format=lcov -instr-profile=profile a -object=b src/a.cc src/lib.h",
    "Chromium bots": "export -skip-expansions -skip-functions -num-threads 2 "
                     f"-compilation-dir BUILT {CHROMIUM}",
    "FuzzBench": "export -format=text -num-threads=1 -region-coverage-gt=0 -skip-expansions a "
                 "-instr-profile=profile",
    "SwiftPM": "export -instr-profile=profile a",
    "response file": "export @arguments",
}
PAGES = {
    "cargo-llvm-cov": f"show -format=html {SHOW} -output-dir=D {CARGO}",
    "OSS-Fuzz": f"show -format=html -output-dir=D -Xdemangler c++filt {FUZZ}",
    "Chromium": "show -format=html -compilation-dir=BUILT -output-dir=D -Xdemangler c++filt "
                f"-Xdemangler -n {CHROMIUM}",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    write({**SOURCES, "arguments": '-instr-profile\n"profile" a --sources src/a.cc\n'}, folder)
    compile_program("a", "src/a.cc", "-fcoverage-mcdc", cwd=folder)
    compile_program("b", "src/libfuzzer/b.cc", "-g", cwd=folder)
    run_and_merge("a", "b", folder=folder)
    return folder


def words(call, built):
    return call.replace("x86_64", os.uname().machine).replace("BUILT", str(built)).split()


@pytest.mark.parametrize("client", CALLS)
def test_a_clients_call(built, monkeypatch, client):
    monkeypatch.chdir(built)
    assert assert_same_as_llvm(*words(CALLS[client], built))
    result = llvm_cov(*words(CALLS[client], built))
    assert "a.cc" in result.stdout or "main:" in result.stdout
    assert result.stderr == ("warning: --region-coverage-gt has no effect on export\n"
                             if client == "FuzzBench" else "")


@pytest.mark.parametrize("client", PAGES)
def test_a_clients_pages(built, client):
    folder = Path("pages").resolve()
    call = words(PAGES[client].replace("dir=D", f"dir={folder}"), built)
    assert llvm_cov(*call, cwd=built).stderr == ""
    assert (folder / "index.html").exists() and (folder / "style.css").exists()
    assert "inline" in (folder / f"coverage{built}/src/lib.h.html").read_text()


def test_what_clients_ask_about_the_tool(built):
    assert "-show-mcdc" in llvm_cov("show", "--help").stdout
    assert re.match(r"LLVM version 22\.0\.0", llvm_cov("--version").stdout)
    for_gcovr = llvm_cov("export", "--instr-profile=profile", "a", cwd=built, release=19).stdout
    assert json.loads(for_gcovr)["version"] == "2.0.1"
    assert "PROFMILL_COV_RULES takes" in llvm_cov("report", "a", "-empty-profile", rules="x",
                                                  status=1).stderr


def option_names(text):
    return set(re.findall(r"^ +--?([A-Za-z][\w-]*)", text, re.M))


@pytest.mark.parametrize("command", ["export", "report", "show"])
def test_each_option_of_llvm_is_implemented(command):
    # Its help also lists the thousands of options that LLVM's libraries bring into every tool.
    of_libraries = option_names(run(tool("llvm-profdata-22"), "--help-hidden").stdout)
    own = option_names(real_llvm_cov(command, "--help-hidden").stdout) - of_libraries
    own = {name for name in own if not name.startswith("polly")}
    assert {"object", "Xdemangler", "dump-collected-paths"} < own and len(own) < 60
    for name in own | {"color", "debug-file-directory", "debuginfod"}:
        complaint = llvm_cov(command, f"--{name}", status=None).stderr
        assert not re.search("unknown option|not supported", complaint), name


def test_the_options_that_only_print(built, monkeypatch):
    monkeypatch.chdir(built)
    for option in "-dump-collected-objects", "-dump-collected-paths":
        assert assert_same_as_llvm("show", "-object=b", "a", "src", "-empty-profile", option)


def test_binaries_are_found_by_build_id(built):
    def files(*options, **settings):
        result = llvm_cov("export", "-format=lcov", "-instr-profile", built / "profile", *options,
                          **settings)
        return set(parse_lcov(result.stdout))

    build_id = re.search(r"Build ID: (\w+)", run(tool("readelf"), "-n", built / "b").stdout)[1]
    refusal = llvm_cov("report", built / "a", "-instr-profile", built / "profile",
                       "-check-binary-ids", status=1)
    assert f"Missing binary ID: {build_id}" in refusal.stderr
    Path(f"debug/.build-id/{build_id[:2]}").mkdir(parents=True)
    shutil.copy(built / "b", f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    assert files("-debug-file-directory=debug") == {"b.cc"}
    assert len(files(built / "a", "-debug-file-directory=debug", "-check-binary-ids")) == 3

    Path("served").mkdir()
    shutil.copy(built / "b", "served")
    with debuginfod_serving("served", [build_id]) as client:
        assert files(built / "a", "-debuginfod=false", env=client) == {"a.cc", "lib.h"}
        assert files(built / "a", env=client) == {"a.cc", "lib.h", "b.cc"}


def test_gcov_is_handed_on_or_refused():
    Path("bin").mkdir()
    Path("bin/gcov").symlink_to(LLVM_COV)
    only_ours = {"PATH": f"{LLVM_COV.parent}:{Path('bin').resolve()}"}
    assert "gcov is not supported" in llvm_cov("gcov", "x", env=only_ours, status=1).stderr
    Path("bin/llvm-cov-22").symlink_to(tool("llvm-cov-22"))
    expected = real_llvm_cov("gcov", "absent.c").stderr
    assert "absent.gcno" in expected
    assert llvm_cov("gcov", "absent.c", env=only_ours).stderr == expected
    assert run("bin/gcov", "absent.c", env=only_ours).stderr == expected


CRATE = {
    "Cargo.toml": '[package]\nname = "sign"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn sign(x: i32) -> i32 {\n    if x < 0 {\n        -1\n    } else {\n"
                  "        1\n    }\n}\n#[test]\nfn negative() { sign(-1); }\n",
    "tests/outside.rs": "#[test]\nfn positive() { sign::sign(1); }\n",
}


def test_cargo_llvm_cov():
    def cargo(*arguments, folder=LLVM_COV.parent, rules="profmill", **options):
        return run(tool("cargo-llvm-cov"), "llvm-cov", *arguments, **options, env={
            "LLVM_COV": folder / "llvm-cov", "LLVM_PROFDATA": LLVM_COV.parent / "llvm-profdata",
            "PROFMILL_COV_RULES": rules, "CARGO_NET_OFFLINE": "true", "CARGO": tool("cargo")})

    write(CRATE)
    assert re.search(r"TOTAL(.* 100.00%){3}", cargo("--fail-under-lines=100").stdout)
    record = parse_lcov(cargo("report", "--lcov").stdout)["lib.rs"]
    assert [record.lines[n] for n in (1, 3, 5)] == [2, 1, 1]
    assert 'line-rate="1"' in cargo("report", "--cobertura").stdout
    cargo("report", "--html")
    page = Path(f"target/llvm-cov/html/coverage{Path.cwd()}/src/lib.rs.html")
    assert "negative" in page.read_text()

    Path("real").mkdir()
    Path("real/llvm-cov").symlink_to(tool("llvm-cov-22"))
    for kind in ["--json"], ["--codecov"], ["--text"], ["--show-missing-lines"]:
        theirs = cargo("report", *kind, folder=Path("real").resolve()).stdout
        assert theirs and cargo("report", *kind, rules="llvm").stdout == theirs

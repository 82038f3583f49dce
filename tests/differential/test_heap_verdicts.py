"""The report calls cold exactly what clang hints as cold."""
import re
from pathlib import Path

import pytest
from support.heap_profiles import build_profiled, record
from support.heap_reports import report_json
from support.tools import clang, profmill

ACCESSES = [0, 250, 1000, 1500]
SOURCE = "char *volatile kept;\n" + "".join(f"""
extern "C" __attribute__((noinline)) void touch{count}() {{
    kept = new char[100000];
    for (int i = 0; i < {count}; i++) kept[64 * i] = 1;
}}
""" for count in ACCESSES)
SOURCE += f"int main() {{ {''.join(f'touch{count}();' for count in ACCESSES)} }}\n"


@pytest.mark.parametrize("release", [19, 22, 23])
def test_verdicts_are_clangs(release):
    Path("app.cpp").write_text(SOURCE)
    raw = record(build_profiled(release, "app.cpp", "app", "-Wl,--build-id"), "raw")
    profmill("merge", raw, "--profiled-binary=app", "-o", "profile")
    densities = sorted(site["coldness"]["lowest_density"] for site in report_json(raw)["sites"]
                       if site["function"].startswith("touch"))
    # With the last pair, one site lies exactly on the threshold.
    for lifetime, density in [(200, 0.05), (0, 0.05), (0, densities[-1])]:
        code = clang(release, "-g", "-O1", "app.cpp", "-S", "-emit-llvm", "-o", "-",
                     "-fmemory-profile-use=profile",
                     "-mllvm", f"-memprof-ave-lifetime-cold-threshold={lifetime}",
                     "-mllvm", f"-memprof-lifetime-access-density-cold-threshold={density}").stdout
        hints = dict(re.findall(r'attributes #(\d+) = .*"memprof"="(\w+)"', code))
        theirs = {name: hints[number] == "cold" for name, number in
                  re.findall(r"define [^@]*@(touch\d+).*?@_Znam\([^\n]*\) #(\d+)", code, re.S)}
        ours = report_json(raw, f"--cold-lifetime={lifetime}", f"--cold-density={density}")
        assert theirs == {site["function"]: site["coldness"]["verdict"] == "cold"
                          for site in ours["sites"] if site["function"].startswith("touch")}
        assert set(theirs.values()) == ({False} if lifetime else {False, True})


def test_clang_gives_malloc_no_hint_as_the_report_warns():
    Path("app.c").write_text("#include <stdlib.h>\nvoid *volatile kept;\n"
                             "int main(void) { kept = malloc(1000); }\n")
    raw = record(build_profiled(22, "app.c", "app"), "raw")
    profmill("merge", raw, "--profiled-binary=app", "-o", "profile")
    assert report_json(raw, "--cold-lifetime=0")["amounts"]["cold_bytes"] >= 1000
    code = clang(22, "-g", "-O1", "app.c", "-S", "-emit-llvm", "-o", "-", "-mllvm",
                 "-memprof-ave-lifetime-cold-threshold=0", "-fmemory-profile-use=profile").stdout
    assert "@malloc" in code and '"memprof"' not in code

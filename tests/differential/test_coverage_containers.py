"""llvm-cov reads the same coverage from every kind of object file, archive and universal file."""
from pathlib import Path

import pytest
from support.correlation import PROGRAM, correlate_flags, train
from support.foreign import TARGETS, archive, compile_for, link_for, universal
from support.tools import BUILD, clang, profmill, run, tool

OTHER = "int other(int x) { return x ? 1 : 2; }\n"
LLVM_COV = BUILD / "libexec/profmill/llvm-cov"


def export(*arguments, program=LLVM_COV, **options):
    return run(program, "export", "-format=lcov", "-instr-profile=profile", *arguments, **options)


@pytest.fixture
def expected():
    """What LLVM reports on a native build, whose run also gives the profile."""
    Path("p.c").write_text(PROGRAM)
    Path("a_name_too_long_for_an_archive.c").write_text(OTHER)
    clang(22, "-fprofile-instr-generate", "-fcoverage-mapping", *sorted(Path().glob("*.c")), "-o",
          "native")
    profmill("merge", train("native"), "-o", "profile")
    report = export("native", program=tool("llvm-cov-22")).stdout
    assert "FNDA:1,work" in report and "FNDA:0,other" in report
    return report


def objects_for(kind, *flags):
    return [compile_for(kind, f"{name}.c", f"{name}.{kind}.o", *flags)
            for name in ("p", "a_name_too_long_for_an_archive")]


def records(report):
    """Unlinked files may list their functions in another order."""
    return [sorted(record.split()) for record in report.split("end_of_record")]


def assert_reports(expected, *arguments):
    result = export(*arguments)
    assert (records(result.stdout), result.stderr) == (records(expected), "")


@pytest.mark.parametrize("kind", TARGETS)
def test_objects_and_linked_files(expected, kind):
    first, second = objects_for(kind)
    assert_reports(expected, first, "-object", second)
    assert_reports(expected, link_for(kind, "linked", first, second))


@pytest.mark.parametrize("kind", ["coff", "mach-o"])
def test_names_of_binary_correlation(expected, kind):
    objects = objects_for(kind, *correlate_flags("binary"))
    assert_reports(expected, link_for(kind, "linked", *objects))


@pytest.mark.parametrize("form, kind", [("gnu", "elf-big-32"), ("thin", "elf-big-64"),
                                        ("darwin", "mach-o"), ("bsd", "wasm"), ("coff", "coff")])
def test_archives(expected, form, kind):
    Path("plain.c").write_text("int plain;")
    clang(22, f"--target={TARGETS[kind]}", "-c", "plain.c")
    Path("lib").mkdir()
    assert_reports(expected, archive("lib/all.a", "plain.o", *objects_for(kind), kind=form))


def test_a_bad_member_is_named_and_the_rest_reported(expected):
    objects = objects_for("elf-big-64")
    Path("cut.o").write_bytes(Path(objects[0]).read_bytes()[:300])
    run(tool("llvm-ar-22"), "rcS", "all.a", "cut.o", *objects)
    result = export("all.a", status=None)
    assert records(result.stdout) == records(expected)
    assert "all.a(cut.o): truncated" in result.stderr

    Path("cut.a").write_bytes(Path(archive("whole.a", *objects)).read_bytes()[:-100])
    result = export("cut.a", status=None)
    assert "FNDA:1,work" in result.stdout and "cut.a: truncated" in result.stderr


def test_universal_files(expected):
    intel = link_for("mach-o", "intel", *objects_for("mach-o"))
    arm = link_for("mach-o-chained", "arm", objects_for("mach-o-chained")[0])
    universal("both", intel, arm)
    assert_reports(expected, "-arch=x86_64", "both")
    assert export("-arch=arm64", "both").stdout == export("arm").stdout != expected
    assert_reports(expected, "-arch=arm64", "-arch=x86_64", "both", "-object=intel")
    assert "-arch: x86_64, arm64" in export("both", status=1).stderr
    assert "no slice for ppc" in export("-arch=ppc", "both", status=1).stderr
    assert "is for x86_64, and not for arm64" in export("-arch=arm64", "intel", status=1).stderr

    slices = [archive(f"{kind}.a", *objects_for(kind), kind="darwin")
              for kind in ("mach-o", "mach-o-chained")]
    assert_reports(expected, "-arch=arm64", universal("both.a", *slices))

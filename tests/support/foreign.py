"""Programs for systems that cannot run here, linked without a runtime."""
from pathlib import Path

from .tools import clang, run, tool

# The Windows runtime puts a marker at each end of these sections.
WINDOWS_MARKERS = "".join(
    f'#pragma section(".{name}${end}", {access})\n'
    f'__declspec(allocate(".{name}${end}")) char {name}_{end};\n'
    for name, access in [("lprfc", "read, write"), ("lprfb", "read, write"), ("lprfn", "read")]
    for end in "AZ")

TARGETS = {
    "coff": "x86_64-windows-msvc",
    "coff-32": "i686-windows-msvc",
    "mach-o": "x86_64-apple-macos11",
    "mach-o-chained": "arm64-apple-macos14",
    "wasm": "wasm32-wasi",
    "elf-big-32": "powerpc-linux-gnu",
    "elf-big-64": "powerpc64-linux-gnu",
}


def compile_for(kind, source, output, *flags):
    clang(22, f"--target={TARGETS[kind]}", "-fprofile-instr-generate", "-fcoverage-mapping",
          "-fno-stack-protector", "-ffreestanding", *flags, "-c", source, "-o", output)
    return output


def link_for(kind, output, *objects):
    markers = WINDOWS_MARKERS if kind.startswith("coff") else ""
    Path("runtime.c").write_text("int __llvm_profile_runtime;\n" + markers)
    clang(22, f"--target={TARGETS[kind]}", "-c", "runtime.c", "-o", "runtime.o")
    objects = [*objects, "runtime.o"]
    if kind.startswith("coff"):
        run(tool("lld-link-22"), "/entry:main", "/subsystem:console", "/nodefaultlib", "/build-id",
            "/opt:noref", f"/out:{output}", *objects)
    elif kind.startswith("mach-o"):
        chained = kind.endswith("chained")
        run(tool("ld64.lld-22"), "-arch", "arm64" if chained else "x86_64", "-platform_version",
            "macos", "14.0", "14.0", "-fixup_chains" if chained else "-no_fixup_chains", "-dylib",
            "-undefined", "dynamic_lookup", "-o", output, *objects)
    elif kind == "wasm":
        run(tool("wasm-ld-22"), "--no-entry", "--export-all", "--no-gc-sections", "--build-id",
            "-o", output, *objects)
    else:
        run(tool("ld.lld-22"), "-e", "main", "-o", output, *objects)
    return output


def archive(output, *members, kind="gnu"):
    options = ["--thin"] if kind == "thin" else [f"--format={kind}"]
    run(tool("llvm-ar-22"), *options, "rcs", output, *members)
    return output


def universal(output, *slices):
    run(tool("llvm-lipo-22"), "-create", *slices, "-output", output)
    return output

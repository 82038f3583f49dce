"""Seeds for fuzz_sample: each shape of profile in each encoding."""
from support import samples
from support.tools import profmill

ENCODINGS = [["--binary"], [], ["--use-md5"], ["--compress-all-sections"], ["--split-layout"]]


def seeds(folder):
    (folder / "gcc").write_bytes(samples.GCC_EXAMPLE)
    texts = {shape: samples.random_text(1, shape, functions=4) for shape in samples.SHAPES}
    for name, text in {**texts, "vtables": samples.VTABLE_EXAMPLE}.items():
        (folder / name).write_text(text)
        for number, flags in enumerate(ENCODINGS):
            profmill("merge", "--sample", *flags, folder / name, "-o", folder / f"{name}.{number}",
                     status=None)

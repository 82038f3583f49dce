"""Seeds for fuzz_heap_raw: each version, several dumps in a file, and our runtime's extension."""
from support.heap_processes import interval, site, write_process
from support.heap_profiles import build_functions, raw_dump, with_extension
from support.heap_reports import Program


def seeds(folder):
    binary = build_functions(folder / "program")
    a, b, main = map(binary.address_of, ("a", "b", "main"))
    (folder / "program").unlink()
    contexts = [([a, a, main], {"TotalSize": 8}), ([a, b, main], {"AllocCount": 2})]
    for version in range(1, 6):
        (folder / f"v{version}").write_bytes(raw_dump(binary, contexts, version))
    histogram = raw_dump(binary, [([a, main], {"histogram": [1, 2]})], stack_order=reversed)
    (folder / "dumps").write_bytes(histogram * 2 + raw_dump(binary, contexts, 4))
    ours = with_extension(raw_dump(binary, contexts, 4), "/program", [1, 2])
    (folder / "extension").write_bytes(ours * 2)
    write_process(folder / "process", Program(folder / "program"),
                  [site("main a", 8, series=range(0, 80000, 10000))], [site("main b", 4096)],
                  [interval(50, {0: 8}, {0: 4096}, last=0)])
    (folder / "program").unlink()

"""Seeds for fuzz_heap_yaml."""
from support.heap_profiles import YAML_EXAMPLE


def seeds(folder):
    (folder / "example").write_text(YAML_EXAMPLE)

from . import seeds_indexed, seeds_raw, seeds_text


def seeds(folder):
    for module in (seeds_raw, seeds_indexed, seeds_text):
        module.seeds(folder)
    for path in list(folder.iterdir()):
        data = path.read_bytes()
        for tenths in (6, 8, 9):
            (folder / f"{path.name}-cut{tenths}").write_bytes(data[:len(data) * tenths // 10])

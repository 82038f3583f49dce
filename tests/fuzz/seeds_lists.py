def seeds(folder):
    (folder / "inputs").write_text("\ufeff# shards\r\na.profraw\r\n 3, b,c.profraw\n")
    (folder / "names").write_text("old new\n\n_Z1fv\t_Z1gv\n")

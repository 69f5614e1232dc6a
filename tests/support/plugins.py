"""Installing a plugin of one module into a folder."""


def install_into(folder, module, source):
    info = folder / f"{module}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {module}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[arena]\nbots = {module}\n")
    (folder / f"{module}.py").write_text(source)

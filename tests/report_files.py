"""Writing small files of reports, and seeing what was read from them."""


def write(folder, files, change=str):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(change(text).encode())
    return folder


def content(reports):
    X, Y = reports.drugs.toarray() == 1, reports.effects.toarray() == 1
    names = (
        ({*reports.drug_names[x]}, {*reports.effect_names[y]}) for x, y in zip(X, Y, strict=True)
    )
    return dict(zip(reports.info["id"], names, strict=True))

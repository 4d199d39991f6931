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


def damaged(text, rng):
    pieces = ["", "\n", "$", ",", '"', "-1", "1e999", "9" * 30, "\0", "é", " ", "\r", "NA", "."]
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(len(text) + 1)
        text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 1, 3, 30, 1000]) :]
    return text

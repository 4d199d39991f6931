"""Writing small files of reports, and seeing what was read from them."""

# Made-up terms and codes, in MedDRA's layout.
MEDDRA = {
    "MedAscii/mdhier.asc": "1$11$21$31$Rash$Spots$Surface$Skin$Sk$$31$Y$\n"
    "1$12$22$32$Rash$Welts$Defence$Immune$Im$$31$N$\n"
    "2$13$23$33$Fever$Heats$Feeling$General$Ge$$33$Y$\n"
    "3$14$23$33$Pain$Aches$Feeling$General$Ge$$33$Y$\n",
    "MedAscii/smq_list.asc": '200$Any upset$1$A "wide" net$$$1.0$A$N$\n201$Allergy$2$$$$1.0$A$N$\n',
    "MedAscii/smq_content.asc": "200$201$0$0$S$0$A$1.0$1.0$\n201$1$4$2$A$0$A$1.0$1.0$\n"
    "201$2$4$1$A$0$A$1.0$1.0$\n201$3$4$2$A$0$I$1.0$1.0$\n201$3$5$2$A$0$A$1.0$1.0$\n",
}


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


def write_quarter(folder, period, cases, deleted=()):
    """FAERS files. A case has `drugs` (name, ingredient, role), `effects`, and fields of DEMO."""
    fields = ["init_fda_dt", "fda_dt", "event_dt", "age", "sex", "occp_cod", "reporter_country"]
    tables = {
        "DEMO": [["primaryid", "caseid", "caseversion", *fields]],
        "DRUG": [["primaryid", "drug_seq", "drugname", "prod_ai", "role_cod", "dechal"]],
        "REAC": [["primaryid", "pt"]],
        "INDI": [["primaryid", "indi_drug_seq", "indi_pt"]],
        "THER": [["primaryid", "dsg_drug_seq", "start_dt"]],
    }
    for position, case in enumerate(cases, 1):
        number, version = case.get("case", position), case.get("version", 1)
        key = f"{number}{version}"
        tables["DEMO"].append([key, number, version, *(case.get(name, "") for name in fields)])
        tables["DRUG"] += [
            [key, at, *d, case.get("dechal", "")] for at, d in enumerate(case["drugs"])
        ]
        tables["REAC"] += [[key, effect] for effect in case["effects"]]
        tables["INDI"].append([key, 0, case.get("indication", "")])
        tables["THER"] += [[key, 0, start] for start in case.get("starts", [""])]
    files = {
        f"{name}{period}.txt": "".join("$".join(map(str, line)) + "\n" for line in lines)
        for name, lines in tables.items()
    }
    if deleted:
        files[f"DELETE{period}.txt"] = "".join(f"{case}\n" for case in deleted)
    return write(folder, files)

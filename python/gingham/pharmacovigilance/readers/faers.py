"""The quarterly ASCII extracts of the FDA Adverse Event Reporting System."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import FileError
from gingham._io.text import read_text
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers.assemble import Mentions, assemble
from gingham.pharmacovigilance.readers.fields import (
    MAX_AGE,
    column,
    convert,
    numbers,
    read_keyed,
    refuse,
    sexes,
)
from gingham.pharmacovigilance.readers.sources import File, FilePath, by_period, files_under
from gingham.pharmacovigilance.readers.vocabulary import StopList, Synonyms, Vocabulary

FILES = re.compile(
    r"((?P<table>demo|drug|reac)(?P<period>\d\dq[1-4])|(?!\.).*delete).*\.txt(\.gz|\.bz2|\.xz)?",
    re.IGNORECASE,
)
ROLES = ("PS", "SS", "C", "I", "DN")

_KEYS = ("primaryid", "isr", "caseid", "case")
_PATIENT = ("caseversion", "fda_dt", "age", "age_cod", "sex", "gndr_cod")
_YEARS = {
    "": 1,
    "YR": 1,
    "DEC": 10,
    "MON": 1 / 12,
    "WK": 7 / 365.25,
    "DY": 1 / 365.25,
    "HR": 1 / 8766,
}


class Quarter(NamedTuple):
    """A line per report in `versions`; the mentions' rows are positions in it."""

    versions: pd.DataFrame
    products: Mentions
    ingredients: Mentions
    in_role: NDArray[np.bool_]
    effects: Mentions

    @classmethod
    def join(cls, quarters: Sequence[Quarter]) -> Quarter:
        versions, products, ingredients, in_role, effects = zip(*quarters, strict=True)
        starts = np.cumsum([0, *map(len, versions[:-1])])

        def joined(parts: Sequence[Mentions]) -> Mentions:
            pairs = zip(parts, starts, strict=True)
            return Mentions.join([Mentions(rows + start, names) for (rows, names), start in pairs])

        return cls(
            pd.concat(versions, ignore_index=True),
            joined(products),
            joined(ingredients),
            np.concatenate(in_role),
            joined(effects),
        )


def read_faers(
    *paths: FilePath,
    roles: str | Collection[str] | None = None,
    synonyms: Synonyms = None,
    stop: StopList = None,
    encoding: str = "latin1",
) -> Reports:
    """Read FAERS quarters, in the present layout or that used until 2012.

    Only the latest version of each case is kept, and none of a case on a deletion list. A drug
    is its active ingredient. Where a line has none, it takes the one that its name most often has
    in these quarters; failing that it keeps its name, which is listed in ``unmapped``.

    Parameters
    ----------
    *paths : paths
        Zip files, folders or the files themselves: DRUG and REAC, and DEMO and deletion lists
        where there are any.
    roles : str or list of str, optional
        The drugs to keep: "PS" (primary suspect), "SS" (secondary suspect), "C" (concomitant),
        "I" (interacting), "DN" (not administered). By default all, which lets `detect_signals`
        judge for itself.
    synonyms, stop : optional
        As in `read_reports`.
    encoding : str, default="latin1"

    Returns
    -------
    Reports
        ``info`` has ``id``, ``case``, ``age`` in years, ``sex``, and the ``date`` and ``year`` in
        which the FDA received the version.
    """
    vocabulary, roles = Vocabulary(synonyms, stop), _check_roles(roles)
    with files_under(paths, FILES, "FAERS files, such as DRUG24Q1.txt") as files:
        periods = by_period(files, FILES, ("DRUG", "REAC"))
        quarters = [_read_quarter(*period, roles, encoding) for period in periods.items()]
        deleted = [
            case for file in files if "delete" in file.name.lower() for case in _deleted(file)
        ]
    if not quarters:
        raise FileError.at(files[0], None, "has no DRUG and REAC files with it")
    return _assemble(Quarter.join(quarters), deleted, roles, vocabulary)


def _assemble(
    whole: Quarter, deleted: list[int], roles: list[str] | None, vocabulary: Vocabulary
) -> Reports:
    versions, (rows, products), (_, ingredients), in_role, effects = whole
    kept, dropped = _current(versions, deleted)
    if roles is not None:
        named, wanted = (np.bincount(rows, w, len(kept)) > 0 for w in (None, in_role))
        dropped[f"no drug in the role {' or '.join(roles)}"] = int((kept & named & ~wanted).sum())
        kept &= wanted | ~named
    position = np.where(kept, np.cumsum(kept) - 1, -1)
    names, unknown = _active_ingredients(products, ingredients)
    drugs = Mentions(np.where(in_role, position[rows], -1), names)
    effects = Mentions(position[effects.rows], effects.names)
    info = versions.loc[kept, ["id", "case", "age", "sex", "year", "date"]]
    reports = assemble(info, drugs, effects, vocabulary, dropped)

    chosen = {*vocabulary.synonyms, *map(fold, vocabulary.synonyms.values())}
    unmapped = set(map(fold, unknown)) - chosen
    uses = pd.Series(reports.drugs.sum(0), reports.drug_names, name="reports")
    uses = uses[[fold(name) in unmapped for name in uses.index]]
    reports.unmapped = uses.sort_values(ascending=False, kind="stable")
    return reports


def _check_roles(roles: str | Collection[str] | None) -> list[str] | None:
    if roles is None:
        return None
    codes = [
        str(code).strip().upper()
        for code in (roles.split(",") if isinstance(roles, str) else roles)
    ]
    if not codes or not set(codes) <= set(ROLES):
        raise ValueError(f"roles must be among {', '.join(ROLES)}; got {roles!r}")
    return codes


def _read_quarter(
    period: str, files: dict[str, File], roles: list[str] | None, encoding: str
) -> Quarter:
    wanted = {
        "DEMO": (_PATIENT, []),
        "DRUG": (["prod_ai"], ["drugname", "role_cod"]),
        "REAC": ([], ["pt"]),
    }
    tables = {
        name: _read_table(files[name], *wanted[name], encoding) for name in wanted if name in files
    }
    keys = [table[["id", "case", "version"]].drop_duplicates("id") for table in tables.values()]
    versions = pd.concat(keys).drop_duplicates("id", ignore_index=True)
    ids = pd.Index(versions["id"])
    patients = _patients(tables.get("DEMO", tables["REAC"].iloc[:0])).reindex(ids)
    patients["year"] = patients["date"].dt.year.fillna(2000 + int(period[:2])).astype(int)

    drugs, effects = tables["DRUG"], tables["REAC"]
    rows = ids.get_indexer(pd.Index(drugs["id"]))
    return Quarter(
        versions.join(patients, on="id"),
        Mentions(rows, column(drugs, "drugname").array),
        Mentions(rows, column(drugs, "prod_ai").array),
        convert(drugs["role_cod"], lambda codes: codes.str.upper().isin(roles or ())) | (not roles),
        Mentions(ids.get_indexer(pd.Index(effects["id"])), effects["pt"].array),
    )


def _read_table(
    file: File, columns: Sequence[str], required: list[str], encoding: str
) -> pd.DataFrame:
    """A table with the keys of either layout as `id`, `case` and `version`."""
    table = read_keyed(file, _KEYS, [*columns, *required], required, encoding, quoted=False)
    if "primaryid" not in table and "isr" not in table:
        raise FileError.at(file, None, "the header has no column 'primaryid' or 'isr'")
    ids = column(table, "primaryid", "isr").to_numpy(np.int64)
    # A report whose case is unknown is a case of its own.
    case = next((table[name] for name in ("caseid", "case") if name in table), np.nan)
    cases = np.where(np.isnan(case), -ids, case).astype(np.int64)
    version = np.zeros(len(table))
    if "primaryid" in table:
        # The key is the case number followed by the version.
        digits = np.floor(np.log10(np.maximum([ids, cases], 1)))
        version = numbers(column(table, "caseversion"))
        version = np.where(np.isnan(version), ids % 10 ** (digits[0] - digits[1]), version)
    return table.assign(id=ids, case=cases, version=version)


def _patients(demo: pd.DataFrame) -> pd.DataFrame:
    """Age, sex and date by id. The fields are free text: what makes no sense is unknown."""
    units = convert(
        column(demo, "age_cod"), lambda units: [_YEARS.get(u.upper(), np.nan) for u in units]
    )
    age = numbers(column(demo, "age")) * units
    columns = {
        "age": np.where((age >= 0) & (age <= MAX_AGE), age, np.nan),
        "sex": sexes(column(demo, "sex", "gndr_cod")),
        "date": convert(
            column(demo, "fda_dt"), lambda d: pd.to_datetime(d, format="%Y%m%d", errors="coerce")
        ),
    }
    return pd.DataFrame(columns, pd.Index(demo["id"]))[
        ~demo["id"].duplicated(keep="last").to_numpy()
    ]


def _deleted(file: File) -> list[int]:
    """The cases on a deletion list: a number a line, with or without a heading."""
    lines = pd.Series(read_text(file).decode().splitlines(), dtype=object, name="the case")
    lines = lines.set_axis(lines.index + 1).str.strip(' \t$,;"')
    lines = lines[lines != ""]
    numeric = lines.str.fullmatch("[0-9]{1,15}").astype(bool)
    in_list = lines.str.match("[0-9]{4}").astype(bool) | numeric.cummax()
    refuse(file, lines, in_list & ~numeric, "not a whole number")
    return lines[numeric].astype(np.int64).tolist()


def _current(
    versions: pd.DataFrame, deleted: list[int]
) -> tuple[NDArray[np.bool_], dict[str, int]]:
    """Which reports are the latest version of a case that stands, and why the others are not."""
    oldest_first = versions.sort_values(
        ["version", "date", "id"], kind="stable", na_position="first"
    )
    latest = ~oldest_first["case"].duplicated(keep="last").sort_index().to_numpy()
    withdrawn = versions["case"].isin(deleted).to_numpy()
    return latest & ~withdrawn, {
        "on a deletion list": int(withdrawn.sum()),
        "replaced by a later version": int((~latest & ~withdrawn).sum()),
    }


def _active_ingredients(
    products: pd.Categorical[str], ingredients: pd.Categorical[str]
) -> tuple[pd.Categorical[str], list[str]]:
    """Each line's ingredient, or else its product, and the products that had to stand in."""
    n_ingredients = len(ingredients.categories)
    texts = np.concatenate([c.categories.to_numpy(object) for c in (ingredients, products)])
    # The FDA marks some product names with a final full stop.
    texts[n_ingredients:] = [text.rstrip(". ") for text in texts[n_ingredients:]]
    key, keys = pd.factorize(np.array([fold(text) for text in texts], object))
    spelling = np.unique(key, return_index=True)[1]
    given = np.asarray(ingredients != "")

    # A name stands for the ingredient that it has most often, or for itself.
    product_key, lookup = key[n_ingredients:][products.codes], spelling.copy()
    pairs, uses = np.unique(
        product_key[given] * len(keys) + key[ingredients.codes[given]], return_counts=True
    )
    usual = pairs[np.lexsort((-uses, pairs // len(keys)))]
    names, first = np.unique(usual // len(keys), return_index=True)
    named = keys[names] != ""
    lookup[names[named]] = spelling[usual[first][named] % len(keys)]

    chosen = np.where(given, ingredients.codes, lookup[product_key])
    codes, distinct = pd.factorize(texts)
    unknown = texts[lookup[lookup >= n_ingredients]].tolist()
    return pd.Categorical.from_codes(codes[chosen], pd.Index(distinct, dtype=object)), unknown

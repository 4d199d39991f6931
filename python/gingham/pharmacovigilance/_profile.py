"""The drug, combination or class that an analyst asks about."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham.pharmacovigilance._clusters import as_episodes
from gingham.pharmacovigilance._lookup import (
    Positions,
    as_names,
    locate_drugs,
    locate_ingredients,
    positions,
)
from gingham.pharmacovigilance._reports import Reports, check_reports, relabelled
from gingham.pharmacovigilance._signals import detect_signals


class Subject(NamedTuple):
    reports: Reports
    """Those given, in which the subject is one drug."""
    name: Any
    members: dict[Any, Positions]
    """Each name that was asked about, with its drug among those given, or a combination's drugs."""

    @classmethod
    def of(cls, reports: Reports, drug: Any) -> Subject:
        check_reports(reports)
        # A brand and its ingredient are the same member.
        asked = {tuple(sorted(locate_ingredients(reports, name))): name for name in as_names(drug)}
        members = {name: np.array(part) for part, name in asked.items()}
        parts = list(members.values())
        if not parts:
            raise ValueError("name at least one drug")
        if len(parts) == len(parts[0]) == 1:
            return cls(reports, reports.drug_names[parts[0][0]], members)
        name = " or ".join(" + ".join(map(str, reports.drug_names[part])) for part in parts)
        return cls(_as_one_drug(reports, parts, name), name, members)

    @property
    def drugs(self) -> Positions:
        """All its members' drugs, among those given."""
        return np.unique(np.concatenate(list(self.members.values())))

    @property
    def position(self) -> int:
        return int(locate_drugs(self.reports, [self.name])[0])

    def exposed(self) -> NDArray[np.bool_]:
        return self.reports.drugs[:, [self.position]].sum(1) > 0


def drug_profile(
    reports: Reports, drug: Any, comparators: Any = None, **options: Any
) -> pd.DataFrame:
    """The lines of `detect_signals` for one drug or class, corrected for its tests alone.

    Parameters
    ----------
    reports : Reports
        For a subgroup, give ``reports.subset(mask)``.
    drug : name, or list of names
        A salt or a brand stands for its active moiety, and a combination for the reports that name
        all its ingredients. Several names make a class, such as "A or B", whose lines come first.
        Each member's follow.
    comparators : list of drugs, optional
        Compare with the reports of these drugs only, and not with all others. Reports that name
        both the drug and a comparator are left out.
    **options
        Those of `detect_signals`. With ``effects=``, a pair is a single test.
    """
    subject, about = Subject.of(reports, drug), {}
    if comparators is not None:
        reports, options["ignore"] = among_comparators(reports, drug, comparators), comparators
        about["comparators"] = reports.drug_names[locate_drugs(reports, comparators)].tolist()
        subject = Subject.of(reports, drug)
    profile = detect_signals(subject.reports, drugs=[subject.name], **options)
    profile.attrs.update(about, drug=subject.name)
    if len(subject.members) == 1:
        return profile
    members = [drug_profile(reports, name, **options) for name in subject.members]
    attrs = profile.attrs | {"members": [member.attrs["drug"] for member in members]}
    # Each member has episodes of its own, which are numbered on.
    ends = np.cumsum([len(lines["episode"].cat.categories) for lines in (profile, *members)])
    for lines, start in zip((profile, *members), (0, *ends), strict=False):
        codes = lines["episode"].cat.codes.to_numpy(int)
        lines["episode"] = as_episodes(np.where(codes < 0, -1, codes + start), ends[-1])
    profile = pd.concat([profile, *filter(len, members)], ignore_index=True)
    profile.attrs.update(attrs)
    return profile


def among_comparators(reports: Reports, drug: Any, comparators: Any) -> Reports:
    """The reports that name either the drug or a comparator, but not both."""
    subject = Subject.of(reports, drug)
    exposed = subject.exposed()
    compared = reports.drugs[:, locate_drugs(reports, comparators)].sum(1) > 0
    if not (exposed & ~compared).any() or not (compared & ~exposed).any():
        raise ValueError(
            f"there must be reports of {subject.name} without a comparator, "
            "and of a comparator without it"
        )
    return reports.subset(exposed != compared)


def _as_one_drug(reports: Reports, parts: list[Positions], name: str) -> Reports:
    """With a last drug in place of the parts, in each report that names all of any one of them."""
    cells, width = reports.drugs.tocoo(), len(reports.drug_names)
    indications = reports.indications
    indicated = positions(reports.drug_names, indications["drug"])
    is_replaced, is_renamed = np.zeros(cells.nnz, bool), np.zeros(len(indications), bool)
    for part in parts:
        is_member = np.isin(cells.col, part)
        has_all = np.bincount(cells.row[is_member], minlength=len(reports)) == len(part)
        is_replaced |= is_member & has_all[cells.row]
        is_renamed |= np.isin(indicated, part) & has_all[indications["report"]]
    # The class takes over the use of its first member in the report, or of the most suspect.
    replaced, uses = np.flatnonzero(is_replaced), reports.uses
    if "role" in uses:
        ranks = uses["role"].cat.codes.to_numpy()[replaced].astype(np.uint8)
        replaced = replaced[np.argsort(ranks, kind="stable")]
    heirs = replaced[np.unique(cells.row[replaced], return_index=True)[1]]
    kept = np.append(np.flatnonzero(~is_replaced), heirs)
    columns = np.where(is_replaced, width, cells.col)[kept]
    numbered = sp.csr_array((kept + 1, (cells.row[kept], columns)), (len(reports), width + 1))
    names = indications["drug"].cat.add_categories([name]).mask(is_renamed, name)
    return relabelled(
        reports,
        drugs=(numbered > 0).astype(np.int32),
        drug_names=pd.Index([*reports.drug_names, name], name="drug"),
        uses=uses.iloc[numbered.data - 1].reset_index(drop=True) if len(uses.columns) else uses,
        indications=indications.assign(drug=names),
    )

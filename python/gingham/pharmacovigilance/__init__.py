"""Drug-safety signals from spontaneous reports."""

from gingham.pharmacovigilance._interactions import interactions
from gingham.pharmacovigilance._reference import score_ranking
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance._signals import detect_signals, drug_profile
from gingham.pharmacovigilance._trend import trend
from gingham.pharmacovigilance._two_step import TwoStep, two_step
from gingham.pharmacovigilance.measures._disproportionality import disproportionality
from gingham.pharmacovigilance.readers.faers import read_faers
from gingham.pharmacovigilance.readers.listing import read_listing, read_reports
from gingham.pharmacovigilance.readers.paths import read_paths
from gingham.pharmacovigilance.readers.published import read_contingency
from gingham.pharmacovigilance.readers.vaers import read_vaers

__all__ = [
    "Reports",
    "TwoStep",
    "detect_signals",
    "disproportionality",
    "drug_profile",
    "interactions",
    "read_contingency",
    "read_faers",
    "read_listing",
    "read_paths",
    "read_reports",
    "read_vaers",
    "score_ranking",
    "trend",
    "two_step",
]

"""Drug-safety signals from spontaneous reports."""

from gingham.pharmacovigilance._faers import read_faers
from gingham.pharmacovigilance._long import read_reports
from gingham.pharmacovigilance._paths import read_paths
from gingham.pharmacovigilance._published import read_contingency
from gingham.pharmacovigilance._reference import score_ranking
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance._signals import detect_signals
from gingham.pharmacovigilance._two_step import TwoStep, two_step
from gingham.pharmacovigilance._vaers import read_vaers
from gingham.pharmacovigilance.measures._disproportionality import disproportionality

__all__ = [
    "Reports",
    "TwoStep",
    "detect_signals",
    "disproportionality",
    "read_contingency",
    "read_faers",
    "read_paths",
    "read_reports",
    "read_vaers",
    "score_ranking",
    "two_step",
]

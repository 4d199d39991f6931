"""Simulated data with a known answer, for each model."""

from gingham.datasets._biclusters import make_biclusters as make_biclusters
from gingham.datasets._reports import make_reports as make_reports

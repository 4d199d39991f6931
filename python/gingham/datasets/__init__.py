"""Simulated data with a known answer, for each model."""

from gingham.datasets._biclusters import make_biclusters as make_biclusters
from gingham.datasets._blocks import make_blocks as make_blocks
from gingham.datasets._blocks import make_shared_blocks as make_shared_blocks
from gingham.datasets._reports import make_reports as make_reports

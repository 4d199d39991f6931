"""Simulated data with a known answer, for each model."""

from gingham.datasets._biclusters import make_biclusters as make_biclusters

"""Saved models: the archive, the fields of each estimator, and migrations from older formats."""

"""Saved models: the fields that a file holds of each estimator, and migrations of older files."""

"""The estimators that find overlapping biclusters."""

"""The classical measures of disproportionality."""

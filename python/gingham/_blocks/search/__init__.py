"""The searches for labels and counts, and the phases that a fit strings them into."""

"""Saving a search as it goes, and taking it up again."""

"""A finished fit, and what is derived from it."""

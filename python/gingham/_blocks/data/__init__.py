"""The tables of a fit: how they are given, and where their rows are kept."""

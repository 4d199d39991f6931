"""Changes to a table's cells under which a family's distribution holds.

Without them, the ICL finds clusters in dispersion, tails, units and batches.
"""

"""The stochastic block model: one partition for both axes of a square table."""

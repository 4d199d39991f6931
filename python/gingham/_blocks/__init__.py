"""The latent block model: from a user's tables to the engine, the search and the estimators."""

from sklearn.exceptions import ConvergenceWarning


class BoundWarning(ConvergenceWarning):
    """The search stopped at the highest count that it was allowed."""

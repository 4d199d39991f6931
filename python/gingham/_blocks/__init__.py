"""The latent block model: from a user's tables to the engine, the search and the estimators."""

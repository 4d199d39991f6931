"""A result as one HTML page, with charts of its own, so that it needs no matplotlib."""

"""`gingham signals`."""

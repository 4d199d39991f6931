"""The overview of a block model: the groups of rows that are really apart."""

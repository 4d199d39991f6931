"""From a table to a matrix: text, then a `Grid` of columns, then the `Layout` that reads them."""

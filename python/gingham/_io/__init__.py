"""Files: bytes and delimited text, matrix formats, gene sets and saved models."""

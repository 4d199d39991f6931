"""What a biclustering found: its modules, and their description."""

"""What a stochastic block model found: its groups of nodes, and their description."""

"""What a latent block model found: its groups, and their description."""

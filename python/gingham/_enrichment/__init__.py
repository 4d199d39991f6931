"""What the members of a cluster have in common."""

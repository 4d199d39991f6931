"""What each command does: from its options to a result."""

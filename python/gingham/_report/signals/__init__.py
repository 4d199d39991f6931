"""What a search for drug-safety signals found."""

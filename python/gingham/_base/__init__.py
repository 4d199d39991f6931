"""What every estimator stands on: accepted inputs, named matrices, threads and the clock."""

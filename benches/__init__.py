"""Benchmarks through the public interface. Run `python -m benches --help`."""

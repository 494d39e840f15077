"""Input builders and helpers shared by the tests and the benchmarks."""

"""A package, so that the tests and benchmarks can import `scripts.cluster` beside their own `cluster`."""

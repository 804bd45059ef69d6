"""The parts of `benchmarks.speed`. Every timing has a process of its own."""

"""Benchmarks. Each prints its results as Markdown tables."""

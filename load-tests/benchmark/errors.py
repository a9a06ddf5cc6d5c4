class BenchmarkError(Exception):
    """Something went wrong that would make a figure meaningless."""

"""The side-by-side benchmark that load-tests/run starts."""

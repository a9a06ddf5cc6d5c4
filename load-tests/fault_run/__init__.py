"""The fault run that load-tests/faults starts."""

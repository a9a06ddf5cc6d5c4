"""One module for each event. The docstring of its `run` is the title that is printed."""

"""Random configurations and requests, and the models that judge their outcome."""

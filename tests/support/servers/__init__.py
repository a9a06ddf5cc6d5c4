"""What the gateway connects to: backends, registries, a collector and Redis."""

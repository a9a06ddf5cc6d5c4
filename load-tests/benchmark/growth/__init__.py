"""How gatehouse's cost changes with the size of its job."""

"""What one client, stream, service, script or file does to the requests of the others."""

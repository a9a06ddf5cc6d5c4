"""The harness that the system and interop tests share: the gateway process, clients and peers."""

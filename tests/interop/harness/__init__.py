"""Builds, starts and drives the real peers, and compares their answers."""

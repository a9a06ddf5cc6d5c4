"""Clients of the gateway, and the traffic that tests make with them."""

"""HTTP, WebSocket and content codings on the wire, for clients and servers alike."""

"""Sockets, TLS, HTTP, WebSocket, protocol detection and connection limits."""

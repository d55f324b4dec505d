"""The daemon's page and its WebSocket API."""

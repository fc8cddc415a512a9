"""MCP servers, through the official SDK. Only `server.py` may be imported without it."""

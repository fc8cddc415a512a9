"""MCP servers, through the official SDK. Only `server.py` can be imported without the SDK."""

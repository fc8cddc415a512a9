"""What the model can call: search, commands and MCP servers."""

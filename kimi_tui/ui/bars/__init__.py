"""The rows around the conversation. Each function is given data and gives rows."""

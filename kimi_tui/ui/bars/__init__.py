"""The bars around the conversation. Most are plain functions that turn data into rows."""

"""The user's folder: its root, what may be read, commands, saved code and diffs."""

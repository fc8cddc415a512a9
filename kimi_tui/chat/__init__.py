"""The turn and tool loop, and everything a front end needs around it."""

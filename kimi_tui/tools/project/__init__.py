"""What the user does to the project: run a command, save code, apply a diff. Never the model."""

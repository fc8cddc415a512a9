"""The three tools with which the model looks through a folder that the user has opened."""

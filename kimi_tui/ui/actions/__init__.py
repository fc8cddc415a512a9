"""The functions behind keys and commands.

Each takes only the objects that it works on, and table.py connects it to its action.
"""

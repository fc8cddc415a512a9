"""What each action does: one function an action, named by its id."""

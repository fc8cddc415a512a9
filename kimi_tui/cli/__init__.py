"""Arguments, wiring and the commands that run without a screen."""

"""Plain data and rules that every layer shares."""

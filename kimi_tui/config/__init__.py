"""Settings, paths, credentials and themes."""

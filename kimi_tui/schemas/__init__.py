"""JSON Schema: checking values, and rewriting schemas in the dialect of Kimi's services."""

"""Tasks behind make targets that are no part of `make test`."""

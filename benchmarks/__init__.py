"""Speed, measured from outside the process. `make bench` runs it."""

"""What keys and commands do. Each function takes only what it works on; table.py joins them."""

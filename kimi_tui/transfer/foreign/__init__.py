"""Reading the histories of other programs, and adding what is new in them."""

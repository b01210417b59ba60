"""Writing run folders and bags, and replaying them."""

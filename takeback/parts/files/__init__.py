"""The user's files: what is covered, scanning them, and applying a plan to them."""

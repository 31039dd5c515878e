"""Changing the user's files: where new content waits, and what may be removed or overwritten."""

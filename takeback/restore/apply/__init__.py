"""Changes the user's files and repositories: where new content waits, and what may be overwritten."""

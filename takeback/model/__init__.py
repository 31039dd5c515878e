"""Records that every layer shares: paths, their content, and losses. Nothing here reads or writes a file."""

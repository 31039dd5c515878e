"""Looks at a project's history and its store, and changes neither."""

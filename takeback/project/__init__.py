"""A project's folder, its settings, and where its store lies."""

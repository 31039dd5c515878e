"""The bare repository of one project: objects, trees, the line of checkpoints, clean-up."""

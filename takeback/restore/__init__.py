"""Undo, redo and `to`. Start at `run.py`: it captures, has `planning.py` make a plan, and applies it."""

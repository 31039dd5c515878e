"""Checkpoints become spans, turns and restore plans. Nothing here reads or writes a file."""

"""Checkpoints become spans, turns and rows, and each change gets its owner. No I/O."""

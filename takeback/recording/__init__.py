"""Takes checkpoints. Start at `hooked.py` for an agent's event, and at `record.py` for any other."""

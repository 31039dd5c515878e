"""Commands that the rest does without. Each can be deleted, with its line in `wording/commands.py`."""

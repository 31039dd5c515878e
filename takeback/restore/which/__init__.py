"""Which turn a restore takes. Start at `passing.py`."""

"""The kinds of state that a checkpoint holds. `part.py` says what each one must do."""

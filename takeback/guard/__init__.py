"""Opt-in: how far a tool call reaches, the rules about it, and the record of what was asked."""

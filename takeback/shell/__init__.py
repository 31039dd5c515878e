"""The paths that a tool call mentions, and the one table of programs. Nothing is run or simulated."""

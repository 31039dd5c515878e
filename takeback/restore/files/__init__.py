"""What happens to each path. Start at `planner.py`. Nothing here writes a file."""

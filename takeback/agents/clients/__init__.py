"""One file for each agent. It defines `AGENT`, and is found by its name."""

"""Talking to coding agents: their hook payloads, their answers, and setting them up."""

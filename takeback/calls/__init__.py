"""What a tool call will touch, as far as its text tells. Rescue and the guard both go by this."""

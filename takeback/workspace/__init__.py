"""What takeback does, from capture to plan to apply. These return values and print nothing."""

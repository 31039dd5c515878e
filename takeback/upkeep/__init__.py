"""Makes a store smaller: by age, by size, or by path."""

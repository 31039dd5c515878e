"""Small things that every layer uses: records, errors, JSON, plain text."""

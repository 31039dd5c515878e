"""Small things that every layer uses: units, records, errors, JSON, plain text."""

MB = 1_000_000
HOUR = 3600  # seconds
DAY = 24 * HOUR

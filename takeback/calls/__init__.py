"""What a tool call is, and which paths it names."""

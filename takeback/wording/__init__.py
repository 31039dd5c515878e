"""The one place where the core's notes, decisions and outcomes become English."""

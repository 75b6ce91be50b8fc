"""The append-only session log and its archive."""

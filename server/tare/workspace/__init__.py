"""The user's files, instructions and config."""

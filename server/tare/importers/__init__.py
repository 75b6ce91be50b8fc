"""Other agents' transcripts, read into entries."""

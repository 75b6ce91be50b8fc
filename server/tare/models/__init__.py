"""What is known about models: the catalogue and the tokenizers."""

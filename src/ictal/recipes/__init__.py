"""One module per paper, and the default."""

"""Event and window metrics."""

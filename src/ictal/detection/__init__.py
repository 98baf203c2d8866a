"""The stream from samples to scores to events."""

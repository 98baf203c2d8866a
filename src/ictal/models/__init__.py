"""Fitted steps as arrays, and the model file."""

"""Sampling, fitting and thresholds, for recordings and segments."""

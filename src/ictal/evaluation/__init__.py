"""Splits, cross-validation and the papers' tables."""

"""Splits, cross-validation, and scoring any detector against labels."""

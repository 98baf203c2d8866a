"""Plots, HTML and the review page."""

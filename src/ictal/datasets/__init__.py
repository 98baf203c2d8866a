"""Folders to subjects, recordings and events; segments; downloads."""

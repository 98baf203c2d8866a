"""Adapting a detector to one subject, from as little as one seizure."""

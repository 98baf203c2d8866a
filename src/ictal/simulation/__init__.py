"""Simulated EEG: a head, a person, rhythms, sleep, artefacts and seizures."""

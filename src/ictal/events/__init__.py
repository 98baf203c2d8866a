"""What a seizure is; label files, event files and review decisions."""

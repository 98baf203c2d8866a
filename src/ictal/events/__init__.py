"""What a seizure is, and arithmetic on time: spans, clocks, and files that follow each other."""

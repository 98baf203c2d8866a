"""The one owner of an output folder: what ictal wrote, from which recording, and what it may replace."""

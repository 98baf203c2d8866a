"""Files and live sources to microvolts, lazily; channel names; montages."""

"""Files to microvolts, lazily; channel names; montages; the simulator."""

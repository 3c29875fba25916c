"""What the features that work by the clock share: a cadence, its fields in a dialog, and taking a turn."""

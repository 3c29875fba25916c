"""Who may ask, as which identity, and where the answer may go."""

"""Share: the asker shows a private answer in a channel."""

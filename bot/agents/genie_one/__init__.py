"""Genie One, which chooses among all the data that its caller may read."""

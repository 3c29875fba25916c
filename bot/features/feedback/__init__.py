"""Votes on reports, and the reasons for them."""

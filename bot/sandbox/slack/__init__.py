"""A strict stand-in for Slack."""

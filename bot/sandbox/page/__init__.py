"""The chat page of the demo: a small Slack client for the stand-in, seen by one person."""

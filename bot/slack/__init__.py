"""The one Slack client, its rate limits, and cached look-ups."""

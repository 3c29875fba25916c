"""Pure functions from the model to Slack payloads and files."""

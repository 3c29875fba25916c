"""How Slack's payloads reach the features, and what all their listeners share."""

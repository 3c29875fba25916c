"""One module a protocol for asking an agent. Knows nothing of Slack or the database."""

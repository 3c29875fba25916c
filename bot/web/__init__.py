"""What the bot serves over HTTP: probes, metrics, and the routes that it is given."""

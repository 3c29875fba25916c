"""What the bot serves over HTTP: probes, metrics and the OAuth callback."""

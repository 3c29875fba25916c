"""Listeners for Slack: one module a feature. They decode, submit and ack."""

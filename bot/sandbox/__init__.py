"""Local stand-ins for Slack and Databricks, and the demo page."""

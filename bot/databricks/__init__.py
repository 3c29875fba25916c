"""The one HTTP client for Databricks, its errors, and the ways to get a token."""

"""Signing in to Databricks, where each person asks as themselves."""

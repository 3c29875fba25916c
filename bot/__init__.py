"""Ask Databricks agents about company data, from Slack."""

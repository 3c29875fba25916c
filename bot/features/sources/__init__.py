"""Sources, Download and Export: a report's evidence, from the stored copy."""

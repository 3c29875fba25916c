"""`geniebot doctor`: tries a set-up for real, and says how to mend each fault."""

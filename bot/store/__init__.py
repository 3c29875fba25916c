"""Tables and queries. Each query is a function of a connection; `Database` runs it."""

"""An agent's request to use a tool. It belongs to its asker, is decided once, and stays as it was decided."""

"""Running an agent's SQL again, with no model. `execution.py` is the way in."""

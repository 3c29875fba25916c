"""The life cycle of a run, whatever its kind. Start reading at `state.py`."""

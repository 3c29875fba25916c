"""One folder for each feature. Each gives `build`, and has one line in `app.py`."""

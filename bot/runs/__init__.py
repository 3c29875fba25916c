"""Runs, from `submit` to the settled thread. The only package that knows the job engine."""

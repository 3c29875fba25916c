"""Genie, in Agent mode and in chat mode."""

"""Asking questions: in messages, with the slash command, and from the buttons of earlier runs."""

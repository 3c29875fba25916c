"""Turning a file's bytes into text for an agent, in a process of its own.

That process imports this folder alone, without the bot, so that it starts at once and stays small.
The modules here therefore import each other by relative names, and nothing else of the bot's.
"""

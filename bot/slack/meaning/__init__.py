"""What a reply in one of the bot's threads means. No I/O, and no model."""

from bot.slack.meaning.reply import COMMANDS, Meaning, is_about_the_bot, names_data, read

__all__ = ["COMMANDS", "Meaning", "is_about_the_bot", "names_data", "read"]

"""What admins set, and what they see of how the bot is used."""

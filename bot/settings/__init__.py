"""Typed settings, from the environment, `.env` and the file of agents."""

from bot.settings.loading import SettingsError, environment, load, load_storage, secret_variables
from bot.settings.schema import Settings

__all__ = ["Settings", "SettingsError", "environment", "load", "load_storage", "secret_variables"]

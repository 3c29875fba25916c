"""Faults that the operator must mend. They are printed as they are, without a traceback."""


class StartupError(Exception):
    """A command cannot begin. The message says why and how to mend it, and holds no secret."""

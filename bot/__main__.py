"""`python -m bot` is the `geniebot` command."""

from bot.cli import main

if __name__ == "__main__":  # A worker process imports this module again.
    main()

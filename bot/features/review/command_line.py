"""This feature's commands. `cli.py` loads this file for every command, so it imports little at the top."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.errors import StartupError

if TYPE_CHECKING:
    from bot.settings import Settings

COULD_NOT_TELL = 2

commands = typer.Typer()

Agent = Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's questions.")]


@commands.command("eval")
def evaluate(
    agent: Agent = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML there.")] = None,
) -> None:
    """Ask the verified questions again. Exits 1 if a result has changed, and 2 if it could not tell."""
    import structlog

    from bot.features.review.verified.commands import evaluate

    # Any other error exits 1, which here would say that an answer has changed.
    try:
        status = _run(lambda settings: evaluate(settings, agent, junit and junit.expanduser(), typer.echo))
    except StartupError as error:
        typer.echo(error, err=True)
        status = COULD_NOT_TELL
    except Exception:
        structlog.get_logger().exception("crashed")
        status = COULD_NOT_TELL
    raise typer.Exit(status)


@commands.command()
def export_verified(agent: Agent = None) -> None:
    """Print an agent's verified questions as Genie's benchmarks and example SQL."""
    from bot.features.review.verified.commands import export

    _run(lambda settings: export(settings, agent, lambda content: typer.echo(content, nl=False)))


def _run(work: "Callable[[Settings], Coroutine[Any, Any, int]]") -> int:
    from bot import logs
    from bot.settings import load

    logs.configure(settings := load())
    return asyncio.run(work(settings))

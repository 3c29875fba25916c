"""The `geniebot` command. Each subcommand imports what it needs, so that none pays for another."""

import asyncio
import contextlib
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Annotated, Literal

import typer

from bot.errors import StartupError

OPEN_FILES = 10_240  # Each run holds a stream open. This is the most that macOS grants.

app = typer.Typer(
    help="Ask Databricks agents about company data, from Slack.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    _add_commands_of_features()
    try:
        app(prog_name="geniebot")
    except StartupError as error:
        typer.echo(error, err=True)
        sys.exit(1)


def _add_commands_of_features() -> None:
    """Add the `commands` of each feature's `command_line.py`.

    The file is loaded by its path, since importing it would import its whole feature for every command.
    """
    for path in sorted(Path(__file__).parent.glob("features/*/command_line.py")):
        spec = spec_from_file_location(f"{path.parent.name}_command_line", path)
        assert spec
        assert spec.loader
        spec.loader.exec_module(module := module_from_spec(spec))
        app.registered_commands += module.commands.registered_commands


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"geniebot {version('geniebot')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


@app.command()
def run() -> None:
    """Run the bot, with settings from the environment and ./.env."""
    from bot import memory

    memory.collect_in_larger_batches()  # Before the imports, which it shortens too.

    import structlog

    from bot import logs
    from bot.settings import load

    settings = load()
    logs.configure(settings)
    _allow_more_open_files()

    from bot.app import assemble

    async def serve() -> None:
        await (await assemble(settings)).serve()

    try:
        asyncio.run(serve())
    except StartupError:
        raise
    except Exception:  # Python's own traceback would print the message, which may quote data.
        structlog.get_logger().exception("crashed")
        raise typer.Exit(1) from None


def _allow_more_open_files() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = OPEN_FILES if hard == resource.RLIM_INFINITY else hard
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))


@app.command()
def demo(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The chat page's port.")] = 8080,
    live: Annotated[bool, typer.Option("--live", help="Ask the real Databricks in your settings.")] = False,
) -> None:
    """Try the bot in the browser, against local stand-ins. No account is needed."""
    from bot.sandbox.demo import serve

    asyncio.run(serve(port, live))


@app.command()
def manifest(
    name: Annotated[str | None, typer.Option(help="The app's name.")] = None,
    command: Annotated[str | None, typer.Option(help="The slash command, such as /data.")] = None,
    url: Annotated[
        str | None, typer.Option("--url", "--public-url", help="The bot's public address, for HTTP mode.")
    ] = None,
    agent_pane: Annotated[bool, typer.Option(help="Whether the app has Slack's agent pane.")] = True,
) -> None:
    """Print the Slack manifest, and a link that creates the app from it."""
    from bot.manifest import link, text

    printed = text(name=name, command=command, url=url, agent_pane=agent_pane)
    typer.echo(printed.encode(), nl=False)
    typer.echo(f"\nCreate the app from this manifest:\n{link(printed)}", err=True)


@app.command()
def doctor(
    ask: Annotated[
        str | None, typer.Option(metavar="QUESTION", help="Also ask this, and fetch its rows and charts.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="The agent for --ask.")] = None,
    channel: Annotated[
        str | None, typer.Option(metavar="ID", help="Also post samples there, or in that member's DM.")
    ] = None,
) -> None:
    """Check a set-up, and say how to mend each fault."""
    from bot.doctor.checkup import examine
    from bot.doctor.findings import Findings

    findings = Findings(typer.echo)
    asyncio.run(examine(findings, question=ask, agent=agent, channel=channel))
    raise typer.Exit(1 if findings.faults else 0)


@app.command()
def audit(
    format: Annotated[Literal["jsonl", "csv"], typer.Option(case_sensitive=False)] = "jsonl",
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Such as 2027-01-31, in UTC.")] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Only this Slack user's entries.")] = None,
) -> None:
    """Print who asked, shared, exported or changed what, oldest first."""
    from bot.audit import export
    from bot.settings import load_storage

    asyncio.run(export(load_storage(), sys.stdout.buffer, as_csv=format == "csv", since=since, user=user))


@app.command()
def forget(
    user: Annotated[str, typer.Argument(metavar="USER_ID", help="A Slack member id, such as U012AB3CD.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be erased.")] = False,
) -> None:
    """Erase a person: their questions, reports, rows, votes, schedules, sign-in and Genie conversations."""
    from bot import logs
    from bot.forget import forget
    from bot.settings import load

    logs.configure(settings := load())
    raise typer.Exit(0 if asyncio.run(forget(settings, user, typer.echo, dry_run=dry_run)) else 1)

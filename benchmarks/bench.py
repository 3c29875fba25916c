"""Measure the installed `geniebot run` against its targets. Exits 1 if one is missed or a scenario breaks.

Run: python -m benchmarks.bench
"""

import argparse
import asyncio
import gc
import os
import platform
import random
import re
import resource
import sqlite3
import sys
import tempfile
import time
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

import psutil

from benchmarks import chatter, company, controls, cost, features, latency, load, memory, watches
from benchmarks.figures import HEADER, Figure
from benchmarks.program import PY_SPY
from benchmarks.rig import Rig
from tests.helpers.postgres import Postgres

Scenario = Callable[[Rig], AsyncIterator[Figure]]


def by_name(*scenarios: Scenario) -> dict[str, Scenario]:
    return {scenario.__name__: scenario for scenario in scenarios}


BASELINES = by_name(latency.baselines)
TARGETS = by_name(
    latency.question,
    latency.slow_slack,
    cost.cost,
    controls.controls,
    load.crowd,
    watches.watches,
    chatter.chatter,
    load.start,
    load.restart,
    load.history,
    memory.ten_results,
    memory.full_results,
    memory.wide_result,
    memory.dozen_exports,
    memory.files_and_refresh,
    memory.long_report,
)
FEATURES = by_name(
    features.agents,
    features.sources,
    features.export,
    features.large_export,
    features.share,
    features.home,
    features.http_mode,
)
COMPANY = by_name(company.monday, company.first_answer, company.large_channel, company.grid_channel)
ENDURANCE = by_name(load.endurance)
NAMES = [*BASELINES, *TARGETS, *FEATURES, "render", *COMPANY, *ENDURANCE]
DATABASES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}
LIMIT_SECONDS, ENDURANCE_LIMIT_SECONDS = 900, 3_600


class Bench:
    def __init__(self, options: argparse.Namespace, postgres: Postgres | None) -> None:
        self._options, self._postgres = options, postgres
        self._profiles = Path(tempfile.mkdtemp(prefix="geniebot-profiles-")) if options.profile else None
        self.faults: list[str] = []

    async def run(self) -> None:
        databases = self._options.databases
        if self._profiles:
            print(f"Profiles go to {self._profiles}. Recording them slows the bot.")
        await self._table("Baselines", BASELINES, "sqlite")
        for database in databases:
            await self._table(f"Targets, on {DATABASES[database]}", TARGETS, database)
        await self._table(f"Other features, on {DATABASES[databases[0]]}", FEATURES, databases[0])
        if "render" in self._options.only:
            await self._render()
        for database in databases:
            await self._table(f"Under Slack's limits, on {DATABASES[database]}", COMPANY, database)
        for database in databases:  # Last, since it takes by far the longest.
            await self._table(f"Endurance, on {DATABASES[database]}", ENDURANCE, database)

    async def _table(self, title: str, scenarios: dict[str, Scenario], database: str) -> None:
        if not (names := [name for name in scenarios if name in self._options.only]):
            return
        print(f"\n## {title}\n\n{HEADER}")
        durations = []
        for name in names:
            began = time.monotonic()
            try:
                async with asyncio.timeout(ENDURANCE_LIMIT_SECONDS if name in ENDURANCE else LIMIT_SECONDS):
                    await self._play(scenarios[name], database)
            except Exception:
                traceback.print_exc()
                print(f"| {name} | | | | | BROKE |")
                self.faults.append(f"Broke on {DATABASES[database]}: {name}")
            gc.collect()
            durations.append(f"{name} {time.monotonic() - began:.0f} s")
        print(f"\nTook: {', '.join(durations)}.")

    async def _play(self, scenario: Scenario, database: str) -> None:
        options, name = self._options, scenario.__name__
        postgres = self._postgres if database == "postgres" else None
        dice = random.Random(f"{options.seed} {name}")  # The same draws, whatever else is run.
        profile = self._profiles and self._profiles / f"{name}-{database}"
        with tempfile.TemporaryDirectory(prefix="geniebot-bench-") as folder:
            rig = Rig(folder, postgres, dice, quick=options.quick, profile=profile)
            async with rig, aclosing(scenario(rig)) as figures:
                async for figure in figures:
                    print(figure.row())
                    if figure.missed:
                        self.faults.append(f"Missed on {DATABASES[database]}: {figure.what}")

    async def _render(self) -> None:
        print("\n## Rendering\n\n```")
        process = await asyncio.create_subprocess_exec(sys.executable, "-m", "benchmarks.render")
        if await process.wait():
            self.faults.append("Missed: rendering")
        print("```")


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()} {platform.release()}, "
        f"load {os.getloadavg()[0]:.1f} at the start. "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    )


async def bench(options: argparse.Namespace) -> list[str]:
    async with AsyncExitStack() as stack:
        postgres, machine = None, hardware()
        if "postgres" in options.databases:
            postgres = await stack.enter_async_context(Postgres())
            await postgres.execute(
                "ALTER SYSTEM SET fsync = on"
            )  # Tests do without, but a real server syncs.
            await postgres.execute("SELECT pg_reload_conf()")
            machine += f", PostgreSQL {(await postgres.execute('SHOW server_version'))[0][0].split()[0]}"
        print(f"{machine}. Seed {options.seed}.{' Small scale: trust no figure.' * options.quick}")
        await (run := Bench(options, postgres)).run()
        return run.faults


def names(typed: str) -> list[str]:
    given = typed.replace(",", " ").split()
    if not given or not set(given) <= set(NAMES):
        raise argparse.ArgumentTypeError(f"the scenarios are: {', '.join(NAMES)}")
    return given


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bench", description=__doc__)
    parser.add_argument("--only", type=names, default=NAMES, help=f"any of: {','.join(NAMES)}")
    parser.add_argument(
        "--skip", type=names, default=[], help="endurance alone takes longer than all the rest"
    )
    parser.add_argument("--database", choices=DATABASES, help="by default both, and the features on SQLite")
    parser.add_argument("--quick", action="store_true", help="at small scale, to see that it all runs")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--profile", action="store_true", help="record the bot with py-spy, as folded stacks")
    options = parser.parse_args()
    options.only = set(options.only) - set(options.skip)
    options.databases = [options.database] if options.database else list(DATABASES)
    if options.profile and not PY_SPY:
        parser.error("--profile needs py-spy: pip install py-spy")
    return options


def main() -> int:
    options, began = parse(), time.monotonic()
    sys.stdout.reconfigure(line_buffering=True)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # Each run holds a socket.
    gc.disable()  # A pause here would be timed as the bot's. It collects between scenarios.
    faults = asyncio.run(bench(options))
    print(f"\n## Result, after {(time.monotonic() - began) / 60:.1f} minutes\n")
    print("\n".join(f"- {fault}" for fault in faults) or "All targets met.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())

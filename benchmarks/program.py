"""The process under test, and what the system knows of it. Peak memory is read from Linux's /proc."""

import asyncio
import re
import shutil
import signal
import sys
from pathlib import Path

import psutil

from tests.helpers.process import BotProcess

SCRIPTS = Path(sys.executable).parent
GENIEBOT = (str(SCRIPTS / "geniebot"), "run")
PY_SPY = shutil.which("py-spy", path=SCRIPTS) or shutil.which("py-spy")
MB = 1e6


class Program(BotProcess):
    def __init__(self, folder: Path, env: dict[str, str], command: tuple[str, ...]) -> None:
        super().__init__(folder, env)
        self._command = command
        self._spy: asyncio.subprocess.Process | None = None

    async def spawn(self) -> None:
        with self._log.open("a") as log:
            self.process = await asyncio.create_subprocess_exec(
                *self._command, cwd=self.folder, env=self.env, stdout=log, stderr=log
            )

    async def record(self, path: Path) -> None:
        """Sample the stacks of the busy threads until the process is stopped."""
        options = ("--format", "raw", "--threads", "--nonblocking", "--output", path)
        self._spy = await asyncio.create_subprocess_exec(
            PY_SPY, "record", "--pid", str(self.process.pid), *options, stdout=asyncio.subprocess.DEVNULL
        )

    async def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self._spy and self._spy.returncode is None:
            self._spy.send_signal(signal.SIGINT)
            await self._spy.wait()
        await super().stop(how)

    @property
    def cpu_seconds(self) -> float:
        times = psutil.Process(self.process.pid).cpu_times()
        return times.user + times.system

    @property
    def rss_mb(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / MB

    @property
    def peak_mb(self) -> float:
        return _peak_mb(self.process.pid)

    @property
    def workers_peak_mb(self) -> float:
        return sum(_peak_mb(child.pid) for child in psutil.Process(self.process.pid).children(recursive=True))


def _peak_mb(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1_024 / MB

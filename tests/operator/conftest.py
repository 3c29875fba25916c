import asyncio
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Done:
    code: int
    out: str
    err: str

    def lines(self, verdict):
        """Give the doctor's lines with this verdict, without it."""
        return [line[6:] for line in self.out.splitlines() if line.startswith(verdict)]


@pytest.fixture
def geniebot(tmp_path):
    """Run the real command in an empty folder, with no settings but those given."""

    async def run(*arguments, env=None):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", *arguments),
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "PYTHONPATH": str(Path(__file__).parents[2]), **(env or {})},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            out, err = await asyncio.wait_for(process.communicate(), 100)
        finally:
            if process.returncode is None:
                process.kill()
        assert b"Traceback" not in err, err.decode()
        return Done(process.returncode, out.decode(), err.decode())

    return run

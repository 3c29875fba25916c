import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


async def test_run_without_settings_lists_them_all(geniebot):
    done = await geniebot("run")
    assert done.code == 1
    assert [line.split()[0] for line in done.err.splitlines()] == [
        *("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DATABRICKS_HOST"),
        *("DATABRICKS_TOKEN", "GENIE_AGENT_ID", "GENIEBOT_ALLOW"),
    ]


async def test_version(geniebot):
    assert (await geniebot("--version")).out == f"geniebot {PROJECT['version']}\n"


def test_requirements_pin_every_dependency_and_name_no_index():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = {pin.name: pin for pin in (Requirement(line) for line in lines if not line.startswith("#"))}
    for wanted in map(Requirement, PROJECT["dependencies"]):
        [pinned] = pins[canonicalize_name(wanted.name)].specifier
        assert pinned.operator == "=="
        assert pinned.version in wanted.specifier, f"Run `make requirements` for {wanted.name}."


@pytest.mark.slow
@pytest.mark.parametrize(("body", "code"), [("pass", 0), ("pytest.skip('no browser')", 1)])
def test_a_skip_fails_the_full_run(tmp_path, body, code):
    (tmp_path / "test_one.py").write_text(f"import pytest\ndef test_one(): {body}")
    command = [sys.executable, "-m", "pytest", "-p", "tests.operator.no_skips", "-n", "1", str(tmp_path)]
    assert subprocess.run(command, cwd=ROOT, capture_output=True, timeout=100).returncode == code

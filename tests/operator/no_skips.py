"""A pytest plugin for the Makefile's test targets: a run in which anything was skipped fails."""

import pytest


def _skipped(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    return reporter.stats.get("skipped", []) if reporter else []  # xdist's workers have no reporter.


def pytest_sessionfinish(session):
    if _skipped(session.config) and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    for report in _skipped(config):
        terminalreporter.write_line(
            f"Nothing may be skipped: {report.nodeid}: {report.longrepr[2]}", red=True
        )

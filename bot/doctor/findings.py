"""The doctor's output, a line for each finding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

UPDATE_THE_APP = "Paste the output of `geniebot manifest` under App Manifest, then reinstall the app."


class Findings:
    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self.faults = 0
        self._workspace = ""
        self._reword: Callable[[str], str] = str

    @contextmanager
    def about(self, workspace: str, reword: Callable[[str], str]) -> Iterator[None]:
        """Name a workspace, and its own settings, in the findings that are made meanwhile."""
        self._workspace, self._reword = workspace, reword
        try:
            yield
        finally:
            self._workspace, self._reword = "", str

    def ok(self, subject: str, text: str) -> None:
        self._line("ok", subject, text)

    def note(self, subject: str, text: str) -> None:
        """Report something that the bot works in spite of, or that could not be checked."""
        self._line("note", subject, text)

    def fault(self, subject: str, text: str) -> None:
        self.faults += 1
        self._line("FAULT", subject, text)

    def _line(self, verdict: str, subject: str, text: str) -> None:
        subject += f" ({self._workspace})" if self._workspace else ""
        # A server's words must not steer the terminal.
        printable = "".join(
            each if each.isprintable() else " " for each in f"{subject}: {self._reword(text)}"
        )
        self._show(f"{verdict:<6}{printable}")

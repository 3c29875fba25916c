"""Structured logs on standard error, which never hold a token, a question, SQL or a row.

Our own events keep to that by what they pass. Libraries and exceptions make no such promise: they quote
payloads, URLs and values. So a library's message is cut to its opening words, and an exception to its
type and where it was raised.
"""

import logging
import re
import sys
import traceback
from typing import TextIO

import structlog
from structlog.typing import ExcInfo, Processor

from bot.settings import Settings

_OPENING_WORDS = re.compile(r"(?:[A-Za-z]+[,.]?(?: |$)){1,12}", re.MULTILINE)


def configure(settings: Settings) -> None:
    render: Processor = structlog.processors.JSONRenderer()
    if settings.log_format == "console":
        render = structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), exception_formatter=_write_trace)
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *([structlog.processors.ExceptionRenderer(_trace)] if settings.log_format == "json" else []),
            render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = _Libraries(logging.WARNING)
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    engine = logging.getLogger("dbos")  # It prints for itself unless it finds a handler.
    engine.handlers, engine.propagate = [libraries], False


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Values follow a colon, a bracket or a quote, or are arguments, which are left unfilled.
        template = record.msg.partition(":")[0] if isinstance(record.msg, str) else ""
        words = _OPENING_WORDS.match(template)
        structlog.get_logger().log(
            logging.ERROR if record.levelno >= logging.ERROR else logging.WARNING,
            words[0].strip() if words else "library_message",
            logger=record.name,
            source=f"{record.filename}:{record.lineno}",
            **({"exc_info": record.exc_info} if record.exc_info and record.exc_info[1] else {}),
        )


def _write_trace(out: TextIO, exc_info: ExcInfo) -> None:
    out.write("\n" + _trace(exc_info))


def _trace(exc_info: ExcInfo) -> str:
    return "".join(_describe(exc_info[1], set())).rstrip()


def _describe(error: BaseException | None, seen: set[int]) -> list[str]:
    """List an exception's causes, members and frames, without messages or local variables."""
    if error is None or id(error) in seen:
        return []
    seen.add(id(error))
    lines = _describe(error.__cause__ or error.__context__, seen)
    for member in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
        lines += _describe(member, seen)
    kind = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    errno = f" (errno {error.errno})" if isinstance(error, OSError) and isinstance(error.errno, int) else ""
    frames = traceback.format_tb(error.__traceback__)
    return [*lines, "Traceback (most recent call last):\n", *frames, f"{kind}{errno}\n"]

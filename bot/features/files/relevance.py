"""Which of a thread's files go with a question. No I/O.

A file that is wrongly sent costs room or a click. One that is wrongly passed over is named in the report.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from bot.features.files.fetch import is_medium
from bot.model import Approval, AttachedFile, FileUse, Report, Run
from bot.runs.kinds import Turn
from bot.slack import message_text
from bot.slack.client import Json

_PERIOD = r"(?!\s+(?:past|last|fiscal|morning|(?:day|week|weekend|month|quarter|year|season|period)s?)\b)"
A_FILE = re.compile(
    r"\b(?:files?|attach(?:ed|ments?)|upload(?:ed)?|csv|tsv|xlsx?|excel|(?:spread|work)?sheet|workbook|pdf"
    r"|snippet|document|(?:the|my|this|that|her|his|their) list)\b",
    re.IGNORECASE,
)
A_PICTURE = re.compile(r"\b(?:screenshot|image|picture|photo|recording)s?\b", re.IGNORECASE)
THESE = re.compile(rf"\b(?:these|those)\b{_PERIOD}", re.IGNORECASE)
THIS = re.compile(
    rf"\b(?:this\b{_PERIOD}|(?:them|they|their|it|here|listed|above(?!\s+\W?\d))\b)", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class RelevantFiles:
    files: tuple[AttachedFile, ...]  # To store with the run, each with its use.
    to_send: list[AttachedFile]  # Those to read that the conversation does not have.


def points_at_a_file(question: str) -> bool:
    return bool(A_FILE.search(question) or THESE.search(question))


def select(run: Run, turn: Turn, discussion: Sequence[Json], linked: Sequence[AttachedFile]) -> RelevantFiles:
    question, earlier = run.question or "", [other for other in turn.earlier if _is_in_sight(run, other)]
    own = {file.id: file for file in run.request.files if file.use is not FileUse.PASSED_OVER}
    had = {(file.id, file.columns) for other in earlier if _was_heard(other, turn) for file in _read(other)}
    last_answer = max((other.id for other in earlier if _was_answered(other)), default=0)

    # Fresh files have come since the last answer: in the talk, by a link, or with a question that got none.
    fresh = {file.id: file for message in discussion for file in message_text.read(message).files}
    fresh |= {file.id: file for file in (*linked, *run.request.files)}
    known: dict[str, AttachedFile] = {}
    for other in reversed(earlier):
        known |= {file.id: file for file in other.request.files}
        fresh |= {file.id: file for file in _read(other) if other.id > last_answer}
    settled = {id for id, file in known.items() if file.use is FileUse.LEFT_OUT} | {id for id, _ in had}
    fresh = {id: file for id, file in fresh.items() if id not in own and id not in settled}

    others = [file for file in (fresh | known).values() if file.id not in own]
    own_names = {file.name for file in own.values()}  # A corrected file often has the old one's name.
    wanted = [file for file in others if _is_named(file, question) and file.name not in own_names]
    if not own:
        wanted = wanted or [file for file in fresh.values() if _is_meant(file, question)]
    wanted += [file for file in _just_handed(run, discussion) if file.id in fresh]
    if not (own or wanted):
        # Another agent, or a private talk, starts a new conversation, which needs what the last one had.
        wanted = next((_read(other) for other in earlier if _was_answered(other) and _read(other)), [])
        wanted = [file for file in wanted if known[file.id].use is FileUse.READ]
    if not (own or wanted) and A_FILE.search(question):
        wanted = [file for file in others if file.use is FileUse.PASSED_OVER and not is_medium(file)][-1:]

    files = {id: replace(file, use=FileUse.PASSED_OVER) for id, file in fresh.items()}
    # An earlier run's record of a file has the columns that were chosen for it.
    files |= {file.id: replace(known.get(file.id, file), use=FileUse.READ) for file in wanted} | own
    files = {id: file for id, file in files.items() if id in own or (id, file.columns) not in had}
    read = (file for file in files.values() if file.use is FileUse.READ)
    return RelevantFiles(tuple(files.values()), [file for file in read if (file.id, file.columns) not in had])


def _is_in_sight(run: Run, other: Run) -> bool:
    """Keep a private question's files, and even their names, to its asker's private questions."""
    if other.id > run.id or other.place is None:
        return False
    if other.private or other.request.private:
        return run.private and other.user == run.user
    return other.place in (run.place, run.request.place)


def _read(run: Run) -> list[AttachedFile]:
    return [file for file in run.request.files if file.use is FileUse.READ]


def _was_answered(run: Run) -> bool:
    return isinstance(run.outcome, Report | Approval)


def _was_heard(other: Run, turn: Turn) -> bool:
    return other.conversation == turn.conversation and _was_answered(other)


def _is_named(file: AttachedFile, question: str) -> bool:
    """Its name without the ending counts too, unless that is a plain word such as "accounts"."""
    stem = PurePath(file.name).stem
    names = [file.name, *([stem] if re.search(r"[^\W\d][\W_\d]", stem) else [])]
    return any(name and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", question, re.I) for name in names)


def _is_meant(file: AttachedFile, question: str) -> bool:
    """Asked under an alert and its graph, "why is this down?" needs only the alert's words."""
    signs = (THESE, A_PICTURE) if is_medium(file) else (THESE, A_FILE, THIS)
    return any(sign.search(question) for sign in signs)


def _just_handed(run: Run, discussion: Sequence[Json]) -> list[AttachedFile]:
    """Give the files that the asker posted last, with nothing from anyone else in between."""
    handed: list[AttachedFile] = []
    for message in reversed(discussion):
        if message.get("user") != run.user:
            break
        said = message_text.read(message)
        has_words = bool(re.sub(r"<@\w+[^>]*>", "", said.typed).strip())
        handed[:0] = [file for file in said.files if not (has_words and is_medium(file))]
    return handed

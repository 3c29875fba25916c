"""`--agent NAME` and `--private`, as people and their keyboards type them. No I/O."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

from bot.inbox.payloads import Refused
from bot.slack.text import decode

NAMES = ("agent", "private")
LONE_DASHES = ("- ", "– ")  # No keyboard makes these of "--".
AMBIGUOUS = (
    "I cannot tell whether “private” is part of your question, so I have asked nothing. "
    "Type --private for an answer in your DM, or else leave out the dash."
)
_MARKS = "\"'“”‘’`*_.,:;"
# Phones and Macs turn "--" into a dash, and an option copied from the help text keeps its styling.
_OPTION = re.compile(
    r"""(?<!\S) (?P<style>[`*_]?) (?P<dash>[-—–−]{1,2}\ ?)
        (?: private
          | (?P<agent>agent) (?: (?:\s{0,9}[=:]\s{0,9}|\s{1,9}) (?P<name>\S+?) )?
          | (?P<other>[a-z]{4,12}) )
        (?P=style) [,:.]? (?!\S)
      | `[^`]+`""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Options:
    text: str
    agent: str | None = None
    private: bool = False


def parse(text: str, agents: Collection[str]) -> Options:
    """Take the options out of a question."""
    kept: list[str] = []
    chosen: set[str] = set()
    private, position, end = False, 0, len(text.rstrip())
    for match in _OPTION.finditer(text):
        if not match["dash"]:
            continue
        before, name = text[position : match.start()], agent_name(match["name"] or "")
        is_first = not kept and not before.strip()
        # Elsewhere a dash is more likely punctuation, as in "sales by sector — private versus public".
        is_attached = match["dash"] != "-" and not match["dash"].endswith(" ")
        closes = match.end() >= end or bool(
            (next_one := _OPTION.match(text, match.end() + 1)) and next_one["dash"]
        )
        if not (is_first or (is_attached and (match["dash"] == "--" or closes or name in agents))):
            continue
        if match["dash"] in LONE_DASHES and name not in agents:
            # As in "@genie - private label sales". To drop the word would change the question.
            if not (match["agent"] or match["other"]):
                raise Refused(AMBIGUOUS)
            continue
        if match["other"]:
            _refuse_if_mistyped(match["other"])
            continue
        if match["agent"]:
            chosen.add(known_agent(name, agents))
        else:
            private = True
        kept += [before.strip(" ")] if before.strip() else []
        position = match.end()
    if len(chosen) > 1:
        raise Refused("That names two agents. Choose one.")
    return Options(" ".join([*kept, text[position:].lstrip(" ")]).strip(), next(iter(chosen), None), private)


def agent_name(typed: str) -> str:
    return decode(typed).strip(_MARKS).lower()


def known_agent(name: str, agents: Collection[str]) -> str:
    if name not in agents:
        problem = f"There is no agent called “{name[:80]}”." if name else "--agent needs a name."
        raise Refused(f"{problem} The agents are: {', '.join(agents)}.")
    return name


def _refuse_if_mistyped(word: str) -> None:
    # A mistyped --private must not end in a public answer.
    for meant in get_close_matches(word.lower(), NAMES, 1, 0.8):
        raise Refused(f"I do not know the option --{word}. Did you mean --{meant}? I have asked nothing.")

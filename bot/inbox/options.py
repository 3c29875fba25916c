"""The one parser of what a person types as a question: its words and its options. No I/O."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from difflib import get_close_matches

from bot.inbox import privacy
from bot.inbox.payloads import Refused
from bot.model import Privacy, Request
from bot.slack.text import decode

QUICK = "--quick "  # Opens a stored question that has no other place for the option.
LONE_DASHES = ("- ", "– ")  # No keyboard makes these of "--".
_MARKS = "\"'“”‘’`*_.,:;?!"
# Phones and Macs turn "--" into a dash, and an option copied from the help text keeps its styling.
_OPTION = re.compile(
    rf"""(?<![^\s?!]) (?P<style>[`*_]?) (?P<dash>{privacy.DASH}{{1,2}}\ ?)
        (?: (?P<agent>agent) (?: (?:\s{{0,9}}[=:]\s{{0,9}}|\s{{1,9}}) (?P<name>\S+?) )?
          | (?P<quick>quick(?:ly)?) [?!]?
          | (?P<other>[a-z]{{4,12}}) )
        (?P=style) [,:.]? (?!\S)
      | `[^`]+`""",
    re.IGNORECASE | re.VERBOSE,
)
_NEXT_OPTION = re.compile(rf"\s+[`*_]?{privacy.DASH}{{1,2}} ?agent\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Options:
    text: str
    agent: str | None = None
    privacy: Privacy = Privacy.NOT_ASKED
    quick: bool = False

    @property
    def private(self) -> bool:
        return self.privacy is not Privacy.NOT_ASKED


def apply(request: Request, agents: Container[str]) -> Request:
    """Move the options in a request's text into its fields. They add to any privacy that it has."""
    chosen = parse(request.text, agents)
    return replace(
        request,
        text=chosen.text,
        agent=chosen.agent or request.agent,
        private=request.private or chosen.private,
        private_in_doubt=not request.private and chosen.privacy is Privacy.PERHAPS,
        quick=request.quick or chosen.quick,
    )


def parse(text: str, agents: Container[str]) -> Options:
    """Take the options out of a question."""
    text, asked = privacy.read(text)
    kept: list[str] = []
    chosen: set[str] = set()
    position, quick = 0, False
    for match in _OPTION.finditer(text):
        if not match["dash"]:
            continue
        before, name = text[position : match.start()], agent_name(match["name"] or "")
        is_first = not kept and not before.strip()
        if not _is_option(match, is_first=is_first, names_agent=name in agents):
            continue
        if match["other"]:
            _refuse_if_mistyped(match["other"])
            continue
        if match["quick"]:
            quick = True
        else:
            chosen.add(known_agent(name, agents))
        kept += [before.strip(" ")] if before.strip() else []
        position = match.end()
    if len(chosen) > 1:
        raise Refused("That names two agents. Choose one.")
    text = " ".join([*kept, text[position:].lstrip(" ")]).strip()
    return Options(text, next(iter(chosen), None), asked, quick)


def _is_option(match: re.Match[str], *, is_first: bool, names_agent: bool) -> bool:
    """Between words a dash is more likely punctuation, as in "calls per day —agent count too"."""
    dash, is_last = match["dash"], match.end() == len(match.string)
    is_attached = dash != "-" and not dash.endswith(" ")
    is_clear = is_first or (is_attached and (dash == "--" or is_last))
    if names_agent:
        return is_clear or is_attached or dash == "-- "
    if match["quick"]:
        is_clear = is_clear or is_last or bool(_NEXT_OPTION.match(match.string, match.end()))
    return is_clear and dash not in LONE_DASHES


def agent_name(typed: str) -> str:
    return decode(typed).strip(_MARKS).lower()


def known_agent(name: str, agents: Container[str]) -> str:
    if name not in agents:
        problem = f"There is no agent called “{name[:80]}”." if name else "--agent needs a name."
        # No agent is named here, since whoever typed this may be a guest, or barred from some of them.
        raise Refused(f"{problem} Send me “agents” in a new message for those that you can ask.")
    return name


def _refuse_if_mistyped(word: str) -> None:
    if close := get_close_matches(word.lower(), ["agent", "quick"], 1, 0.8):
        raise Refused(f"I do not know the option --{word}. Did you mean --{close[0]}? I have asked nothing.")

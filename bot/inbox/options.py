"""`--agent NAME` and `--private`, as people and their keyboards type them. No I/O."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

from bot.inbox.payloads import Refused
from bot.slack.text import decode

# Phones and Macs turn "--" into a dash.
_DASH = r"(?:--|[—–−]-?|-[—–])"
_QUOTES = "\"'“”‘’`*_.,:;"
_OPTION = re.compile(
    rf"`[^`]*`|(?<!\S)(?P<dash>{_DASH})(?:(?P<private>private)[,:.]?|agent(?:(?:\s*[=:]\s*|\s+)(?P<agent>\S+))?)(?!\S)",
    re.IGNORECASE,
)
_UNKNOWN = re.compile(rf"(?:^|\s){_DASH}([a-z]+)(?![\w-])", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Options:
    text: str
    agent: str | None = None
    private: bool = False


def parse(text: str, agents: Collection[str]) -> Options:
    """Take the options out of a question."""
    found = [match for match in _OPTION.finditer(text) if match["dash"]]
    rest, agent, private = text, None, False
    for match in reversed(found):
        before, after = rest[: match.start()], rest[match.end() :]
        name = agent_name(match["agent"] or "")
        # Within a sentence a dash is more likely punctuation, as in "sales —private versus public".
        if match["dash"] != "--" and _OPTION.sub("", before).strip() and after.strip() and name not in agents:
            continue
        if match["private"]:
            private = True
        else:
            agent = agent or known_agent(name, agents)
        rest = f"{before.rstrip(' ')} {after.lstrip(' ')}"
    for word in _UNKNOWN.findall(re.sub(r"`[^`]*`", "", rest)):
        # A mistyped --private must not end in a public answer.
        if word.lower() not in ("agent", "private") and (
            close := get_close_matches(word.lower(), ["agent", "private"], 1, 0.8)
        ):
            raise Refused(
                f"I do not know the option --{word}. Did you mean --{close[0]}? I have asked nothing."
            )
    return Options(rest.strip(), agent, private)


def agent_name(typed: str) -> str:
    return decode(typed).strip(_QUOTES).lower()


def known_agent(name: str, agents: Collection[str]) -> str:
    if name not in agents:
        problem = f"There is no agent called “{name[:80]}”." if name else "--agent needs a name."
        raise Refused(f"{problem} The agents are: {', '.join(agents)}.")
    return name

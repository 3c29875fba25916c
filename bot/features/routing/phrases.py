"""Reading a request for an agent, such as "ask the support agent instead". No I/O.

Agents have names like "sales" and "product", so a name alone is more often about the data. A text counts only
if all its words up to the name are ones that such a request is made of.
"""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum, auto


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


AGENT = _words("agent agnet agen bot genie space assistant agenten agente")
ASK = _words("ask aks frag frage fragen demande demandez pregunta preguntale pergunte pergunta chiedi vraag")
SWITCH = _words("try use switch send route reroute redirect forward pass run check go meant about question")
INSTEAD = _words("instead insted intead instaed rather stattdessen lieber plutot mejor invece")
ANOTHER = _words("another different other wrong else anderen andere autre otro outro")
FILLERS = _words("""please pls plz kindly can could would will you u the a an this that thats it its same one
    thing to with for over on from no nope ok okay hmm hm oh oops sorry actually maybe perhaps just now then
    and so hey what how thanks thank thx ty bitte den dem das mal doch l le al el ao o svp por favor""")
SPEAKER = _words("i we lets should is")  # Without the word "agent", these are for a colleague.

_WORD = re.compile(r"[^\W_]+")
_EMOJI = re.compile(r":[\w+-]+:")
MAX_LEAD_WORDS = 20  # An agent's name is looked for only in this many opening words.


class Sureness(Enum):
    SURE = auto()  # "Ask the support agent", "ask support instead".
    LIKELY = auto()  # "Ask support", which may be said to a colleague.
    POSSIBLE = auto()  # "Try sales instead", which may be about a measure.
    NAME_ONLY = auto()


@dataclass(frozen=True, slots=True)
class AgentWish:
    sureness: Sureness
    agent: str | None = None  # None if it asks for another agent, or names one that is not known.
    is_unknown: bool = False
    says_more: bool = False  # Other words follow the request.
    is_new_question: bool = False  # Those words take the earlier question's place.


def read(text: str, agents: Collection[str]) -> AgentWish | None:
    names = {" ".join(_split(name)): name for name in agents}
    words = _without_rejected(_split(_EMOJI.sub(" ", text)), names)
    for start in range(min(len(words), MAX_LEAD_WORDS)):
        if found := _name_at(words, start, names):
            name, end = found
            if wish := _wish(name, words[:start], words[end:], is_asking="?" in text):
                return wish
        if words[start] not in AGENT | ASK | SWITCH | INSTEAD | ANOTHER | FILLERS | SPEAKER:
            break
    return _wish_without_name(words)


def _split(text: str) -> list[str]:
    plain = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return _WORD.findall(re.sub("['’](?=s\\b)", "", plain.casefold()))


def _without_rejected(words: list[str], names: Collection[str]) -> list[str]:
    """Take out an agent that is named only to be turned down, as in "ask support, not sales"."""
    text = f" {' '.join(words)} "
    if not re.search(" (instead of|rather than|not) ", text):
        return words
    rejected = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = rf" (?:instead of|rather than|not) (?:the )?(?:{rejected})(?: agent| one)?(?= )"
    return re.sub(pattern, " instead", text).split()


def _name_at(words: list[str], start: int, names: dict[str, str]) -> tuple[str, int] | None:
    """Give the longest name that begins at a word, and where it ends."""
    for end in range(min(len(words), start + MAX_LEAD_WORDS), start, -1):
        if name := names.get(" ".join(words[start:end])):
            return name, end
    is_marked = not (AGENT | INSTEAD).isdisjoint(words[start + 1 : start + 2])
    if is_marked and (close := get_close_matches(words[start], names, 2, 0.8)) and len(close) == 1:
        return names[close[0]], start + 1
    return None


def _wish(name: str, before: list[str], after: list[str], *, is_asking: bool) -> AgentWish | None:
    has_title = not AGENT.isdisjoint([*before[-1:], *after[:1]]) or name.endswith("agent")
    asks, is_instead = not ASK.isdisjoint(before), not INSTEAD.isdisjoint([*before, *after[:3]])
    if not (has_title or SPEAKER.isdisjoint(before) or "meant" in before):
        return None
    if not set(after) <= AGENT | INSTEAD | FILLERS | ASK | {"about", "question"}:
        if not (asks and (has_title or not INSTEAD.isdisjoint(after[:1]))):
            return None
        return AgentWish(Sureness.SURE, name, says_more=True, is_new_question=is_asking or not is_instead)
    switches = not SWITCH.isdisjoint(before) or not ASK.isdisjoint(after)
    if (has_title and (asks or switches or is_instead)) or (asks and is_instead):
        return AgentWish(Sureness.SURE, name)
    if asks:
        return AgentWish(Sureness.LIKELY, name)
    return AgentWish(Sureness.POSSIBLE if has_title or switches or is_instead else Sureness.NAME_ONLY, name)


def _wish_without_name(words: list[str]) -> AgentWish | None:
    title = next((at for at, word in enumerate(words) if word in AGENT), 0)
    if not title:
        return None
    others = {*words[: title - 1], *words[title + 1 :]}
    if not others <= AGENT | ASK | SWITCH | INSTEAD | ANOTHER | FILLERS | SPEAKER:
        return None
    if words[title - 1] in ANOTHER:
        is_request = words[title - 1] == "wrong" or not (ASK | {"try", "use", "switch"}).isdisjoint(others)
        return AgentWish(Sureness.SURE) if is_request else None
    is_named = words[title - 1] not in ASK | FILLERS and not ASK.isdisjoint(others)
    return AgentWish(Sureness.SURE, is_unknown=True) if is_named else None

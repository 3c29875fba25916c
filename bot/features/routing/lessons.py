"""The words that people's own choices of agent have taught. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from bot.features.routing import words

MAX_CHARS = 1_000  # Of one lesson.
MAX_STEMS = 500  # For one agent. The commonest are kept.


@dataclass(frozen=True, slots=True)
class Lesson:
    """A question that a person sent to an agent, and that the agent answered."""

    person: str
    text: str
    is_public: bool  # Every full member can read its words in Slack.


def learn(lessons: Iterable[Lesson], language: str) -> dict[str, int]:
    """Give one agent's stems, with how often each was used.

    Anyone can try a word and see where it leads. So a word that was not used in public counts only once two
    people have used it, and one person's private question leaves no trace.
    """
    counts: Counter[str] = Counter()
    people: defaultdict[str, set[str]] = defaultdict(set)
    in_public: Counter[str] = Counter()
    for lesson in lessons:
        for stem in dict.fromkeys(words.stems(lesson.text[:MAX_CHARS], language)):
            counts[stem] += 1
            people[stem].add(lesson.person)
            in_public[stem] += lesson.is_public
    usable = +Counter({stem: n if len(people[stem]) > 1 else in_public[stem] for stem, n in counts.items()})
    return dict(usable.most_common(MAX_STEMS))

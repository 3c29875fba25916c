"""Which agents a question is most likely for, by BM25 over what is written about each. No I/O, no model."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from tantivy import Document, Index, Occur, Query, SchemaBuilder

from bot.features.routing import words

MAX_CHARS = 2_000  # Of a question, and of each text about an agent. The subject is named well before that.
MAX_STEMS = 60
LANGUAGE_SAMPLE = 20  # How many agents' texts are read to detect the language.
STEMS = "stems"

# A score of 1 is about what an agent gets for a word in one of its samples that no other agent has.
BREAKDOWN = 0.7  # The weight of a question's words after "by" or "per".
MOST_FOR_LEARNED = 1.5  # The score that a word nears, the more often people have sent it to an agent.
NEAR_MISS = 0.3  # The score for a word that is one slip away from an agent's. Alone it only orders buttons.
MIN_NEAR_MISS_CHARS = 5
# To be chosen, an agent needs this score, and more for each word of the question that it lacks, since such a
# word may be the real subject.
ENOUGH, PER_MISSING_WORD, MAX_MISSING_WORDS = 0.95, 0.32, 4
# Among fewer agents a word matches the wrong one less often, so less is enough: 70% of it for two.
MANY_AGENTS, CAUTION_POWER = 12, 0.2
LEAD = 2.0  # The agent also needs this many times the next agent's score.


@dataclass(frozen=True, slots=True)
class About:
    """What is written about an agent."""

    name: str
    description: str
    samples: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Ranking:
    scores: dict[str, float]  # Of every agent, best first. Equals stay in the order that they were given.
    clear_choice: str | None = None

    @property
    def names(self) -> list[str]:
        return list(self.scores)


def rank(
    question: str,
    agents: Sequence[About],
    *,
    out_of: Sequence[About] = (),
    learned: Mapping[str, Mapping[str, int]] = {},
) -> Ranking:
    """Rank some agents. `out_of` is all that there are, so that every asker can use the same index.

    `learned` has each agent's stems from `lessons.learn`. They change too often to be put in the index.
    """
    if not agents:
        return Ranking({})
    indexed, names = _index(frozenset(out_of or agents)), [agent.name for agent in agents]
    subject, breakdown = words.split(question[:MAX_CHARS], indexed.language)
    weights = dict.fromkeys(subject, 1.0) | {stem: BREAKDOWN for stem in breakdown if stem not in subject}
    weights = dict(islice(weights.items(), MAX_STEMS))

    def has(name: str, stem: str) -> bool:
        return stem in indexed.stems[name] or stem in learned.get(name, ())

    # A word's rarity is judged among these agents alone, and on one scale for 2 or for 200.
    worth = {
        stem: weight * words.specificity(stem) * _rarity(count, len(names)) / _rarity(1, len(names))
        for stem, weight in weights.items()
        if (count := sum(has(name, stem) for name in names))
    }
    written = indexed.scores(worth, unknown=weights.keys() - worth.keys())
    found = {name: written.get(name, 0.0) + _learned_score(worth, learned.get(name, {})) for name in names}
    if owner := _owner_of_sample(question, agents):
        found[owner] = math.inf
    scores = dict(sorted(found.items(), key=lambda each: -each[1]))
    leader = next(iter(scores))
    missing = sum(weight for stem, weight in weights.items() if not has(leader, stem))
    return Ranking(scores, leader if _is_clear([*scores.values()], missing) else None)


def _is_clear(scores: list[float], missing_words: float) -> bool:
    best, second, *_ = *scores, 0.0
    enough = ENOUGH + PER_MISSING_WORD * min(missing_words, MAX_MISSING_WORDS)
    caution: float = min(1.0, len(scores) / MANY_AGENTS) ** CAUTION_POWER
    return best >= max(enough * caution, second * LEAD)


def _learned_score(worth: Mapping[str, float], uses: Mapping[str, int]) -> float:
    """As in BM25, each further use of a word adds less."""
    shared = worth.keys() & uses.keys()
    return sum(worth[stem] * MOST_FOR_LEARNED * uses[stem] / (uses[stem] + 1.2) for stem in shared)


def _owner_of_sample(question: str, agents: Sequence[About]) -> str | None:
    """Name the one agent that has this very question as a sample."""

    def bare(text: str) -> str:
        return text.casefold().strip(" ?.!")

    asked = bare(question)
    owners = [agent.name for agent in agents if asked in map(bare, agent.samples)]
    return owners[0] if len(owners) == 1 else None


@dataclass(frozen=True)
class _Indexed:
    index: Index
    language: str
    stems: dict[str, frozenset[str]]  # By agent.

    def scores(self, worth: Mapping[str, float], unknown: Iterable[str]) -> dict[str, float]:
        searcher, schema, clauses = self.index.searcher(), self.index.schema, []
        for stem, each in worth.items():
            # A word's worth already counts its rarity among these agents, so the index's rarity is left out.
            boost = each / _rarity(searcher.doc_freq(STEMS, stem), len(self.stems))
            clauses.append(Query.boost_query(Query.term_query(schema, STEMS, stem), boost))
        for stem in unknown:
            if len(stem) >= MIN_NEAR_MISS_CHARS:
                near = Query.fuzzy_term_query(schema, STEMS, stem, prefix=True)
                clauses.append(Query.const_score_query(near, NEAR_MISS))
        query = Query.boolean_query([(Occur.Should, clause) for clause in clauses])
        hits = searcher.search(query, len(self.stems)).hits
        return {searcher.doc(address)["name"][0]: score for score, address in hits}


def _rarity(count: int, total: int) -> float:
    """BM25's weight for a word that so many of the documents have."""
    return math.log(1 + (total - count + 0.5) / (count + 0.5))


def language_of(agents: Iterable[About]) -> str:
    return _index(frozenset(agents)).language


@lru_cache(1)  # Each takes some megabytes. A new one is needed only when the agents change.
def _index(agents: frozenset[About]) -> _Indexed:
    # A name and a description count twice: a sample question's words may be incidental.
    texts = {
        each.name: "\n".join(text[:MAX_CHARS] for text in (*[each.name, each.description] * 2, *each.samples))
        for each in agents
    }
    language = words.language_of(sorted(texts.values())[:LANGUAGE_SAMPLE])
    stems = {name: words.stems(text, language) for name, text in texts.items()}
    schema = SchemaBuilder().add_text_field("name", stored=True, tokenizer_name="raw")
    index = Index(schema.add_text_field(STEMS, tokenizer_name="whitespace").build())
    index.config_reader("manual")
    writer = index.writer(15_000_000, 1)  # The least memory that tantivy takes. It is freed below.
    for name, own in stems.items():
        writer.add_document(Document(name=name, stems=" ".join(own)))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return _Indexed(index, language, {name: frozenset(own) for name, own in stems.items()})

"""A figure with all that its sentence says of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.features.figures.check import owners, words
from bot.features.figures.check.labels import WORD, stem
from bot.features.figures.check.mentions import Mention, Names
from bot.features.figures.check.results import Dimension, Result
from bot.features.figures.check.sentences import Sentence
from bot.features.figures.check.units import apply_heading, convert
from bot.render.figures import Figure, decimal_mark, figures_in, language_of

MAX_FIGURES_IN_A_SENTENCE, MAX_SENTENCE_CHARS = 40, 2_000
_CAPITALISED = re.compile(r"(?<!: )\b[A-ZÄÖÜÉ](?:[a-zß-ÿ]+|[A-Z]+)\b")
_CONVERTED = re.compile(r"\s?\S{1,6}\s\((?:about\s)?§\s?\S{1,5}")  # As in "258 PS (254 hp)".
_NEW_CLAUSE = re.compile(r";|, (?:so|and|but)\b")
NOTHING = frozenset[str]()


@dataclass(eq=False)
class Statement:
    """A sentence that has figures."""

    sentence: Sentence
    figures: list[Figure]
    mentions: list[Mention]
    names: Names
    earlier: Sequence[Sentence]  # The few before it, the nearest first.
    question: str
    _here: dict[Dimension, list[Mention]] = field(default_factory=dict)

    @cached_property
    def around(self) -> list[list[Mention]]:
        """The names in those texts that it follows or stands under which have any, the nearest first."""
        sentence = self.sentence
        earlier = [] if sentence.column else [each for each in self.earlier if not each.column]
        own_paragraph = [each.text for each in earlier if each.paragraph == sentence.paragraph]
        texts = [*own_paragraph, *sentence.above[::-1], self.question, *(each.text for each in earlier)]
        return [
            found for each in dict.fromkeys(texts) if (found := self.names.recall(each[-MAX_SENTENCE_CHARS:]))
        ]

    @cached_property
    def counts(self) -> list[int]:
        """How many rows it speaks of, as in "the top three"."""
        found = words.SEVERAL.findall(self.sentence.text.lower())
        return [words.COUNTS.get(count) or int(count) for count in found]

    @cached_property
    def words(self) -> set[str]:
        return set(map(stem, WORD.findall(self.sentence.text)))

    def here(self, dimension: Dimension) -> list[Mention]:
        if dimension not in self._here:
            self._here[dimension] = _within(self.mentions, dimension)
        return self._here[dimension]

    def nearby(self, dimension: Dimension) -> Iterator[list[Mention]]:
        return (_within(each, dimension) for each in self.around)


@dataclass(eq=False)
class Claim:
    figure: Figure
    statement: Statement
    sentence: Sentence
    before: str  # The words between the figure before it and this one.
    after: str
    _own: dict[frozenset[str], tuple[frozenset[str], bool]] = field(default_factory=dict)

    @cached_property
    def width(self) -> float:
        """How much of a value's magnitude the figure leaves open."""
        number = self.figure.numbers[0]
        return min(1.0, (number.high - number.low) / (number.value or number.step))

    @property
    def is_supposed(self) -> bool:
        text, above = self.sentence.text, self.sentence.above
        # Under "Findings and next steps", a nearer heading says which it is.
        headings = " ".join([*(each for each in above if " and " not in each), *above[-1:]])
        is_advice = words.ADVICE.search(headings) or words.ORDER.match(text)
        until = _NEW_CLAUSE.search(text, self.figure.end)
        beside = f"{self.before.rpartition(',')[2]} {re.split('[,;]', self.after)[0]}"
        is_modal = words.SUPPOSING.search(text[: until.start()] if until else text)
        is_converted = self.figure is not self.statement.figures[0] and _CONVERTED.fullmatch(
            f"{self.before}§{self.after.partition(')')[0]}"
        )
        is_not_measured = words.NOT_MEASURED.search(beside) or is_converted or self._may_be_a_version
        is_supposed = is_advice or is_modal or is_not_measured
        return bool(is_supposed) and not self.sentence.column

    @property
    def _may_be_a_version(self) -> bool:
        """It is bare, and follows a name that is no row's or column's, as in "since iOS 14.5"."""
        name, statement = re.search(r"\s(\w?[A-Z]\w*)\s$", self.before), self.statement
        is_known = self.is_pinned or not name or stem(name[1]) in statement.names.common
        return not is_known and self.figure.text.replace(".", "").isdigit()

    @property
    def is_pinned(self) -> bool:
        """Its row's name stands right by it, or heads its row in a table."""
        text, lead = self.sentence.text, self.sentence.figures_from
        mentions = self.statement.mentions
        return any(each.start < lead or owners.is_beside(text, each, self.figure) for each in mentions)

    def is_set_against(self, last: "Claim") -> bool:
        """Tell whether its sentence gives it as another row's value than the figure before it."""
        if last.sentence is not self.sentence or words.EQUAL.search(self.sentence.text):
            return False
        is_listed = len(self.statement.mentions) > 1 and last.is_pinned and self.is_pinned
        return is_listed or bool(words.CONTRAST.search(self.before))

    @cached_property
    def cues(self) -> dict[str, float]:
        """How much likelier the words beside the figure make each way to get it."""
        before, after = re.split("[,;]|\\band\\b", self.before)[-1], re.split("[,;()]", self.after)[0]
        is_level = re.search(r"\b(?:to|from|at|with)\W+$", before)  # As in "rose to 300".
        near = f"{'' if is_level else before[-30:]} § {after[:22]}"
        found = {how: 6.0 if pattern.search(near) else 1.0 for how, pattern in words.STEPS.items()}
        return found | {"share": found["ratio"], "cell": 0.3 if max(found.values()) > 1 else 1.0}

    @cached_property
    def words(self) -> set[str]:
        """The words beside the figure, which may name its column."""
        return set(map(stem, WORD.findall(f"{self.before[-45:]} {re.split('[,;(]', self.after)[0][:25]}")))

    def own(self, dimension: Dimension) -> tuple[frozenset[str], bool]:
        """Give the labels that the figure belongs to, if anything says, and whether it can mean no others."""
        if dimension.labels not in self._own:
            own, is_sure = self._owners(dimension)
            self._own[dimension.labels] = NOTHING.union(*(each.labels for each in own)), is_sure
        return self._own[dimension.labels]

    def _owners(self, dimension: Dimension) -> tuple[list[Mention], bool]:
        text, here = self.sentence.text, self.statement.here(dimension)
        if not here:
            return next(filter(None, self.statement.nearby(dimension)), []), False
        if self.sentence.column:
            own = [each for each in here if each.start < self.sentence.figures_from] or here
            is_a_change = len(self.statement.figures) > 1 and dimension.is_time  # As in "$967K → $1.17M".
            return own, any(each.is_exact for each in own) and not is_a_change
        subjects = [each for each in here if not owners.is_a_baseline(text, each)]
        if paired := owners.paired_in_order(text, subjects, self.statement.figures, self.figure):
            return paired, any(each.is_exact for each in paired)
        own = owners.owners(text, subjects, self.statement.figures, self.figure) if subjects else []
        if not any(each.is_exact for each in own) or owners.points_elsewhere(
            text, own, self.figure, self.after
        ):
            return own, False
        # In "Asia sold more than Europe: 300", the figure may be of either.
        since = self.figure.start - len(self.before)
        passed = [each for each in here if since <= each.start < self.figure.start and each not in subjects]
        return own + passed, not self._follows_an_unknown_name(own)

    def _follows_an_unknown_name(self, own: Sequence[Mention]) -> bool:
        """A capitalised word after a name may be another row, under a name that the rows do not give it."""
        text, start, mentions = self.sentence.text, self.figure.start, self.statement.mentions
        since = max((each.end for each in own if each.start < start), default=1)
        return any(
            not any(each.is_exact and each.start <= word.start() < each.end for each in mentions)
            and stem(word[0]) not in self.statement.names.common
            and all(each.end + 1 != word.start() for each in self.statement.figures)  # "300 Stück".
            for word in _CAPITALISED.finditer(text, since, start)
        )


def _within(mentions: Sequence[Mention], dimension: Dimension) -> list[Mention]:
    labels = dimension.labels
    return [
        each if each.labels <= labels else Mention(each.start, each.end, each.labels & labels, each.is_exact)
        for each in mentions
        if not labels.isdisjoint(each.labels)
    ]


def claims_in(sentences: Sequence[Sentence], results: Sequence[Result], question: str) -> Iterator[Claim]:
    whole = " ".join(sentence.text for sentence in sentences)
    names, mark = Names(results, language_of(whole)), decimal_mark(whole)
    units = {word for result in results for measure in result.measures for word in measure.words}
    for at, sentence in enumerate(sentences):
        text = sentence.text
        if len(text) > MAX_SENTENCE_CHARS or text.endswith(("?", "？", "?”", '?"')):
            continue
        if not 0 < len(figures := figures_in(text, mark, sentence.figures_from)) <= MAX_FIGURES_IN_A_SENTENCE:
            continue
        mentions = names.find(text)
        figures = [figure for figure in figures if not _is_in_a_label(figure, mentions)]
        earlier = sentences[max(0, at - 3) : at][::-1]
        statement = Statement(sentence, figures, mentions, names, earlier, question)
        for index, figure in enumerate(figures):
            before = text[figures[index - 1].end if index else 0 : figure.start]
            after = text[figure.end : figures[index + 1].start if index + 1 < len(figures) else None]
            if sentence.column:
                apply_heading(figure, sentence)
            convert(figure, text, units)
            yield Claim(figure, statement, sentence, before, after)


def _is_in_a_label(figure: Figure, mentions: Sequence[Mention]) -> bool:
    return any(
        each.start < figure.end
        and figure.start < each.end
        and each.is_exact
        and each.end - each.start >= len(figure.text.strip("$€£%+"))
        and not min(each.labels, default="@").startswith("@")
        for each in mentions
    )

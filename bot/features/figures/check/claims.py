"""A figure with all that its sentence says of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from bot.features.figures.check import naming, numbers, words
from bot.features.figures.check.facts import Facts, tokens
from bot.features.figures.check.naming import Mention, Names
from bot.features.figures.check.numbers import Figure, Unit
from bot.features.figures.check.sentences import Sentence

MAX_FIGURES_IN_A_SENTENCE, MAX_SENTENCE_CHARS = 40, 2_000


@dataclass(frozen=True, slots=True)
class Named:
    """What is named of one dimension."""

    own: frozenset[str]  # The labels that the figure belongs to. Empty if nothing says.
    is_sure: bool  # Its own sentence says so, and points to no other row.
    in_sentence: list[frozenset[str]]
    nearby: list[frozenset[str]]  # In the sentences before it, its headings and the question.


@dataclass(frozen=True)
class Claim:
    figure: Figure
    sentence: Sentence
    figures: Sequence[Figure]  # All of its sentence's.
    mentions: Sequence[Mention]
    around: Sequence[Sequence[Mention]]  # Of the texts that it follows or stands under, the nearest first.
    before: str  # The words between the figure before it and this one.
    after: str

    @property
    def is_supposed(self) -> bool:
        text = self.sentence.text
        is_advice = words.ADVICE.search(self.sentence.above) or words.ORDER.match(text)
        return bool(is_advice or words.SUPPOSING.search(text))

    @property
    def is_pinned(self) -> bool:
        in_table = any(each.start < self.sentence.figures_from for each in self.mentions)
        return in_table or any(map(self.is_beside, self.mentions))

    def is_beside(self, mention: Mention) -> bool:
        """Tell whether a name stands right by the figure, as in "Phuket (4,580)"."""
        text, figure = self.sentence.text, self.figure
        gap = text[mention.end : figure.start] or text[figure.end : mention.start]
        return bool(re.fullmatch(r"[^\w,;]{1,4}|\s(?:in|for|at)\s", gap))

    @cached_property
    def cues(self) -> dict[str, float]:
        """How much likelier the words beside the figure make each way to get it."""
        before, after = re.split("[,;]|\\band\\b", self.before)[-1], re.split("[,;()]", self.after)[0]
        is_level = re.search(r"\b(?:to|from|at|with)\W+$", before)  # As in "rose to 300".
        near = f"{'' if is_level else before[-30:]} § {after[:22]}"
        found = {how: 6.0 if pattern.search(near) else 1.0 for how, pattern in words.STEPS.items()}
        return found | {"cell": 0.3 if max(found.values()) > 1 else 1.0}

    @cached_property
    def counts(self) -> list[int]:
        """How many rows its sentence speaks of, as in "the top three"."""
        found = words.SEVERAL.findall(self.sentence.text.lower())
        return [words.COUNTS.get(count) or int(count) for count in found]

    @cached_property
    def words(self) -> frozenset[str]:
        """The words beside the figure, which may name its column."""
        return frozenset(tokens(f"{self.before[-45:]} {re.split('[,;(]', self.after)[0][:25]}"))

    def named(self, labels: frozenset[str]) -> Named:
        """Say what is named of the dimension that has these labels."""

        def within(mentions: Iterable[Mention]) -> list[Mention]:
            return [each._replace(labels=both) for each in mentions if (both := each.labels & labels)]

        here, around = within(self.mentions), [within(each) for each in self.around]
        if self.sentence.figures_from:
            own = [each for each in here if each.start < self.sentence.figures_from] or here
        else:
            sure = [each for each in here if each.is_exact] or here  # A whole name outweighs a stray word.
            subjects = [each for each in sure if not self._is_a_baseline(each)]
            own = naming.owners(self.sentence.text, subjects, self.figures, self.figure) if subjects else []
        is_sure = bool(own) and any(each.is_exact for each in own) and not self._points_elsewhere(own)
        if not here:
            own = next((each for each in around if each), [])
            # "It" goes on from the sentence before, if that names one row.
            is_about_it = (
                self.sentence.text.startswith(("It ", "Its ")) and len(own) == 1 and own is around[0]
            )
            is_sure = is_about_it and own[0].is_exact and not words.ANOTHER_ROW.search(self.sentence.text)
            is_sure = is_sure and min(labels)[0] != "@"
        return Named(
            frozenset[str]().union(*(each.labels for each in own)),
            is_sure,
            list(dict.fromkeys(each.labels for each in here)),
            list(dict.fromkeys(each.labels for mentions in around for each in mentions))[:6],
        )

    def _is_a_baseline(self, mention: Mention) -> bool:
        text = self.sentence.text
        has_its_own_figure = re.match(r"(?:\s\d{4})?(?:\s?[(:]|['’]s\s)", text[mention.end :])
        before = re.sub(r"[A-Z]\w+\s$", "", text[max(0, mention.start - 40) : mention.start])
        return bool(words.BEFORE_A_BASELINE.search(before)) and not has_its_own_figure

    def _points_elsewhere(self, own: Sequence[Mention]) -> bool:
        """Look for words such as "up from" between the figure and the name that it seems to belong to."""
        text, figure = self.sentence.text, self.figure
        nearest = min(own, key=lambda each: min(abs(each.start - figure.end), abs(figure.start - each.end)))
        is_time, follows = min(nearest.labels)[0] == "@", nearest.start >= figure.end
        if is_time and not follows and re.fullmatch(r"\s?(?:→|->|to|auf)\s?", self.after):
            return True  # In "2026: $967K → $1.17M", it is the value of the period before.
        if follows and text[figure.end : nearest.start] == " " and text[nearest.start].islower():
            return True  # In "1,893 trial users converted", the name only describes them.
        if self.sentence.figures_from or self.is_beside(nearest):
            return False
        if follows:
            return nearest.start - figure.end > 30 or "," in text[figure.end : nearest.start]
        between, after = text[nearest.end : figure.start], re.split("[,;()]", self.after)[0][:30]
        if is_time and (
            words.ANOTHER_TIME.search(between) or words.ANOTHER_TIME.search(after.replace("from", ""))
        ):
            return True
        return bool(words.ANOTHER_ROW.search(f"{between} {after}"))


def claims_in(sentences: Sequence[Sentence], results: Sequence[Facts], question: str) -> Iterator[Claim]:
    find = cache(Names(results).find)
    mark = numbers.decimal_mark(" ".join(sentence.text for sentence in sentences))
    for at, sentence in enumerate(sentences):
        text = sentence.text
        if text.endswith(("?", "？", "?”", '?"')):
            continue
        if len(text) > MAX_SENTENCE_CHARS or not re.search(r"\d", text[sentence.figures_from :]):
            continue
        mentions = find(text)
        figures = [
            figure
            for figure in numbers.figures_in(text, mark)
            if figure.start >= sentence.figures_from and not _is_in_a_label(figure, mentions)
        ]
        if len(figures) > MAX_FIGURES_IN_A_SENTENCE:
            continue
        is_cell = bool(sentence.figures_from)
        earlier = [
            each for each in sentences[max(0, at - 3) : at][::-1] if not is_cell and not each.figures_from
        ]
        own_paragraph = [each.text for each in earlier if each.paragraph == sentence.paragraph]
        texts = [
            *own_paragraph,
            *sentence.above.split(" | ")[::-1],
            question,
            *(each.text for each in earlier),
        ]
        around = [find(each[-MAX_SENTENCE_CHARS:]) for each in texts]
        for index, figure in enumerate(figures):
            before = text[figures[index - 1].end if index else 0 : figure.start]
            after = text[figure.end : figures[index + 1].start if index + 1 < len(figures) else None]
            read = _with_heading(figure, text[: sentence.figures_from]) if is_cell else figure
            yield Claim(
                read,
                sentence,
                [read if each is figure else each for each in figures],
                mentions,
                around,
                before,
                after,
            )


def _is_in_a_label(figure: Figure, mentions: Sequence[Mention]) -> bool:
    return any(
        each.start < figure.end
        and figure.start < each.end
        and not any(label[0] == "@" for label in each.labels)
        and each.end - each.start > len(figure.text.strip("$€£%")) - 1
        and each.is_exact
        for each in mentions
    )


def _with_heading(figure: Figure, heading: str) -> Figure:
    """A table's heading may hold its figures' unit."""
    if figure.unit is Unit.AMOUNT and not figure.is_money:
        if words.HEADING_POINTS.search(heading):
            return replace(figure, unit=Unit.POINTS)
        if "%" in heading.partition("|")[2] or "(%)" in heading:
            return replace(figure, unit=Unit.PERCENT)
    scale = words.HEADING_SCALE.search(heading)
    return numbers.rescaled(figure, words.SCALES[(scale[1] or scale[2]).lower()]) if scale else figure

"""Which rows a sentence names, and which of those names each of its figures belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from bot.features.figures.check import words
from bot.features.figures.check.facts import TOTALS, WORD, Facts, stem
from bot.features.figures.check.numbers import Figure

MAX_LABEL_WORDS = 8
_MONTH = "|".join(sorted(words.MONTHS, key=len, reverse=True))
_PERIOD = re.compile(
    rf"""(?<![\d.,$€£])(?:FY\s?)?(?P<year>(?:19|20)\d\d)(?!\d|[.,]\d)
         (?:-(?P<iso>\d\d)(?:-(?P<iso_day>\d\d))?\b)?
       | \b(?:Q|T)(?P<quarter>[1-4])(?!\d) | \bH(?P<half>[12])\b | (?P<japanese>\d\d?)月
       | \b(?P<nth>first|second|third|fourth)[\s-](?P<part>quarter|half)
       | (?:(?<![\d.,])\b(?P<day_before>\d\d?)(?:st|nd|rd|th|\.)?\s)? \b(?P<month>{_MONTH})\b\.?
         (?:\s(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?![.,]\d|\s?%))?
         (?:\s?(?:[-–]|to|through|bis|à|a)\s?(?P<until>{_MONTH})\b)?""",
    re.VERBOSE | re.IGNORECASE,
)
_LIST_GAP = re.compile(r"\W*(?:and|or|und|et|y|と)?\W*(?:the\s)?")


class Mention(NamedTuple):
    start: int
    end: int
    labels: frozenset[str]
    is_exact: bool = True  # It is a whole label or a period, and not one word of a label.


T = TypeVar("T", Mention, Figure)


class Names:
    """Finds the labels of some results in a text."""

    def __init__(self, results: Iterable[Facts]) -> None:
        self._whole: dict[str, str] = {}  # Each label, by the words that name it.
        self._by_word: dict[str, set[str]] = defaultdict(set)
        self._unspaced: set[str] = set()
        common = {
            "the",
            "and",
            "for",
            "with",
            "from",
            "not",
            "new",
            "other",
            "per",
            "all",
            "non",
            "over",
            "under",
        }
        for facts in results:
            common.update(*(measure.words for measure in facts.by_measure))
            for label in (label for dimension in facts.dimensions for label in dimension if label[0] != "@"):
                self._add(label)
        self._by_word = {word: labels for word, labels in self._by_word.items() if word not in common}
        self._first_words = {label.partition(" ")[0] for label in self._whole}

    def _add(self, label: str) -> None:
        parts = label.split()
        if re.search("[\u3040-\u9fff]", label):
            self._unspaced.add(label)
        elif label not in TOTALS:
            self._whole[label] = label
        if len(bounds := re.findall(r"\d+", label)) == 2:  # "0-15", for "0-15 minutes".
            self._whole.setdefault(" ".join(bounds), label)
        if len(parts) > 1:
            short = {"".join(part[0] for part in parts)}
            short |= {parts[0][:first] + parts[1][:second] for first, second in ((1, 3), (3, 2))}
            for word in [
                *(part for part in parts if len(part) > 2 and part.isalpha()),
                *map(str.upper, short),
            ]:
                self._by_word[word].add(label)

    def find(self, text: str) -> list[Mention]:
        found = list(WORD.finditer(text))
        stems, mentions, at = [stem(word[0]) for word in found], list[Mention](), 0
        while at < len(found):
            word, length = found[at], self._length_of_label(stems[at : at + MAX_LABEL_WORDS])
            if length:
                label = self._whole[" ".join(stems[at : at + length])]
                is_exact = len(label) > 2 or word[0].isupper()
                mentions.append(
                    Mention(word.start(), found[at + length - 1].end(), frozenset([label]), is_exact)
                )
            elif labels := self._by_word.get(stems[at]) or self._by_word.get(
                word[0].replace("LatAm", "LATAM")
            ):
                last = mentions[-1] if mentions and word.start() - mentions[-1].end == 1 else None
                if last and last.labels & labels:  # "Sleeping bag", for "Down sleeping bag".
                    mentions[-1] = Mention(last.start, word.end(), last.labels & labels)
                else:
                    is_head = all(label.endswith(stems[at]) for label in labels)  # "Tent", for "Ridge tent".
                    # "Latin America" is another name than "North America".
                    is_another = at > 0 and found[at - 1][0].istitle() and word[0].istitle()
                    is_exact = (is_head or word[0][0].isupper()) and not (
                        is_another and stems[at - 1] != "the"
                    )
                    mentions.append(Mention(*word.span(), frozenset(labels), is_exact))
            at += length or 1
        for label in self._unspaced:
            mentions += [
                Mention(*each.span(), frozenset([label])) for each in re.finditer(re.escape(label), text)
            ]
        periods = (
            Mention(*each.span(), _periods(each)) for each in _PERIOD.finditer(text) if each[0] != "may"
        )
        return sorted([*mentions, *periods], key=lambda mention: mention.start)

    def _length_of_label(self, stems: list[str]) -> int:
        lengths = range(len(stems), 0, -1) if stems[0] in self._first_words else ()
        return next((length for length in lengths if " ".join(stems[:length]) in self._whole), 0)


def _periods(found: re.Match[str]) -> frozenset[str]:
    nth = ["first", "second", "third", "fourth"].index(found["nth"].lower()) + 1 if found["nth"] else 0
    quarter = int(found["quarter"] or 0) or (nth if (found["part"] or "").lower() == "quarter" else 0)
    half = int(found["half"] or 0) or (0 if quarter else nth)
    quarters = [quarter] if quarter else [2 * half - 1, 2 * half] if half else []
    months = [3 * each - back for each in quarters for back in range(3)]
    if first := words.MONTHS.get((found["month"] or "").lower()) or int(
        found["iso"] or found["japanese"] or 0
    ):
        last = words.MONTHS.get((found["until"] or "").lower(), first)
        months = [(first + step - 1) % 12 + 1 for step in range((last - first) % 12 + 1)]
    day = found["day"] or found["day_before"] or found["iso_day"]
    labels = [*(f"@q{each}" for each in quarters), *(f"@m{each}" for each in months)]
    return frozenset(
        [*labels, *([f"@y{found['year']}"] if found["year"] else []), *([f"@d{int(day)}"] if day else [])]
    )


def owners(
    text: str, mentions: Sequence[Mention], figures: Sequence[Figure], figure: Figure
) -> list[Mention]:
    """Give those mentions of one dimension that a figure may belong to, if the sentence says."""
    if len(mentions) < 2:
        gap = text[figure.end : mentions[0].start]  # Empty if the name comes first.
        is_for_a_later_one = any(figure.end <= other.start < mentions[0].start for other in figures)
        if is_for_a_later_one:
            return list(mentions) if _is_listed(text, figures, figure) else []
        return [] if re.search("[,;] ", gap) else list(mentions)
    if paired := _paired_in_order(text, mentions, figures, figure):
        return paired
    tied = {other.start: _tied(text, mentions, other) for other in figures}
    earlier = [other for other in figures if other.end <= figure.start]
    since = earlier[-1].end if earlier else 0
    taken = {mention for other in earlier for mention in tied[other.start]}
    free = [mention for mention in mentions if mention.end <= figure.start and mention not in taken]
    near = [mention for mention in free if mention.start >= since]
    is_one_of_a_pair = re.match(r"\S*\s(?:against|vs\.?|versus)\s", text[figure.end :])
    if (
        near
        and not is_one_of_a_pair
        and re.fullmatch(r"[^,;()]{0,12}\(|\s?[:=]\s?\W?", text[near[-1].end : figure.start])
    ):
        return near[-1:]
    if tied[figure.start]:
        return [
            *tied[figure.start],
            *(near if not near or "," not in text[near[-1].end : figure.start] else ()),
        ]
    if near:
        return near
    if earlier:  # "Europe made 300 from 90 orders", but also "Europe trails Asia (467) at 319".
        bracketed = (
            ")" in text[since : figure.start] and "(" in text[earlier[-1].start - 3 : earlier[-1].start]
        )
        return list(
            dict.fromkeys(
                [*owners(text, mentions, figures, earlier[-1]), *(free if bracketed or taken else ())]
            )
        )
    return list(mentions)


def _tied(text: str, mentions: Sequence[Mention], figure: Figure) -> list[Mention]:
    """Find the name that follows a figure, as in "$301K for stores"."""
    following = next((mention for mention in mentions if mention.start >= figure.end), None)
    gap = text[figure.end : following.start] if following else ","
    gap = re.sub(r"[A-Z]\w+\.?\s$", "", gap) or " "  # "In March 2026" ties the year too.
    is_tied = words.TIES.fullmatch(gap) and not re.search(r"\d|\b(?:and|to)\b", gap)
    return [following] if following and is_tied else []


def _is_listed(text: str, figures: Sequence[Figure], figure: Figure) -> bool:
    later = next(other for other in figures if other.start >= figure.end)
    return bool(re.fullmatch(r"[\w\s]{0,15}\band\s", text[figure.end : later.start]))


def _paired_in_order(
    text: str, mentions: Sequence[Mention], figures: Sequence[Figure], figure: Figure
) -> list[Mention]:
    """Pair "Europe and Asia follow with 309 and 253" in order."""
    row = next(each for each in _runs(text, figures) if figure in each)
    lists = [each for each in _runs(text, mentions) if len(each) == len(row) > 1]
    before = [each for each in lists if each[-1].end <= row[0].start]
    if not (names := before[-1] if before else next(iter(lists), None)):
        return list(mentions) if "respectively" in text else []
    is_sure = "respectively" in text or not re.search(r"between|rang", text)
    return [names[row.index(figure)]] if is_sure else list(names)


def _runs(text: str, things: Sequence[T]) -> list[list[T]]:
    runs: list[list[T]] = []
    for thing in things:
        if runs and _LIST_GAP.fullmatch(gap := text[runs[-1][-1].end : thing.start]) and "(" not in gap:
            runs[-1].append(thing)
        else:
            runs.append([thing])
    return runs

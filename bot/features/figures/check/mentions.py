"""Finding the rows that a text names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, zip_longest

from bot.features.figures.check import words
from bot.features.figures.check.labels import TOTALS, WORD, other_names, stem
from bot.features.figures.check.results import Result
from bot.render.figure_words import HEDGES_BEFORE, LANGUAGES, MONTHS

_UNSPACED = re.compile("[\u3040-\u9fff]")
_MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
_ORDINALS = ("first", "second", "third", "fourth")
_OPENS_A_PERIOD = frozenset(map(stem, (*MONTHS, *_ORDINALS, "q", "t", "h")))
_PERIOD = re.compile(
    rf"""(?<![$€£])(?P<year>(?:19|20)\d\d)(?!\d|[.,]\d) (?:-(?P<iso>\d\d)(?:-(?P<iso_day>\d\d))?\b)?
       | (?:Q|T|(?<=第)(?=\d四半期))(?P<quarter>[1-4])(?!\d) | H(?P<half>[12])\b
       | (?P<japanese>\d\d?)月(?:(?P<japanese_day>\d\d?)日)?
       | (?P<nth>{"|".join(_ORDINALS)})[\s-](?P<part>quarter|half)
       | (?:(?P<day_before>\d\d?)(?:st|nd|rd|th|\.)?\s(?:de\s|of\s)?)? (?P<month>{_MONTH})\b\.?
         (?:\s(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?![.,]\d|\s?%))?
         (?:\s?(?:[-–]|to|through|bis|à|a)\s?(?P<until>{_MONTH})\b)?""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(slots=True, eq=False)
class Mention:
    start: int
    end: int
    labels: frozenset[str]
    is_exact: bool = True  # It is a whole label or a period, and not one word of a label.


class Names:
    """What a text may call the rows of some results."""

    def __init__(self, results: Iterable[Result], language: str) -> None:
        self._whole: dict[str, set[str]] = defaultdict(set)  # Labels, by the words that name them.
        self._by_word: dict[str, set[str]] = defaultdict(set)
        self._unspaced: dict[str, set[str]] = defaultdict(set)
        self._codes: dict[str, set[str]] = defaultdict(set)  # Of three letters, by the first.
        self._found: dict[str, list[Mention]] = {}
        labels, common = set[str](), {*words.COMMON, *LANGUAGES.get(language, ())}
        self.common = common
        for result in results:
            common.update(*(measure.words for measure in result.measures))
            labels.update(*(each.labels for each in result.dimensions if not each.is_time))
        for label in labels - TOTALS:
            self._add(label, other_names(language).get(label, ()))
        for word in common:
            self._by_word.pop(word, None)
        self._openings = {each for name in self._whole for each in accumulate(name.split(), "{} {}".format)}
        self._known = self._openings | set(self._by_word) | _OPENS_A_PERIOD

    def _add(self, label: str, others: Iterable[str]) -> None:
        for name in (label, *others):
            (self._unspaced if _UNSPACED.search(name) else self._whole)[name].add(label)
        parts = label.split()
        if len(label) == 3 and label.isalpha():
            self._codes[label[0]].add(label)
        if len(numbers := [part for part in parts if part[0].isdecimal()]) == 2:
            for between in (" ", " to ", " and "):  # "0-15", for "0-15 minutes".
                self._whole[between.join(numbers)].add(label)
        if (
            parts[1:-1] in ([], ["and"]) and len(parts) > 1 and not numbers
        ):  # "R&D", for "Research and development".
            self._whole[f"{parts[0][0]} {parts[-1][0]}"].add(label)
        if len(numbers) == 1 or (len(numbers) == 2 and numbers[0] == "0"):
            self._by_word[numbers[-1]].add(label)
        if len(parts) > 1:
            # A word before a number names no row by itself: "Line" is not "Line 2".
            alone = [
                word for word, then in zip_longest(parts, parts[1:], fillvalue="") if not then.isdecimal()
            ]
            short = [] if numbers else _abbreviations(parts)
            for word in (*(word for word in alone if len(word) > 2 and word.isalpha()), *short):
                self._by_word[word].add(label)

    def recall(self, text: str) -> list[Mention]:
        """Find the names in a text that has likely been read before, such as a heading."""
        return self._found[text] if text in self._found else self.find(text)

    def find(self, text: str) -> list[Mention]:
        found = list(WORD.finditer(text))
        stems, mentions, end = [stem(word[0]) for word in found], list[Mention](), 0
        for at, word in enumerate(stems):
            is_worth_a_look = word in self._known or word[0].isdecimal() or word[0] in self._codes
            if not is_worth_a_look or found[at].start() < end:
                continue
            if whole := self._whole_label(found, stems, at):
                mentions.append(whole)
                end = whole.end
            is_time = word in _OPENS_A_PERIOD or found[at][0].isdecimal()
            if is_time and (period := _PERIOD.match(text, found[at].start())) and period[0] != "may":
                mentions.append(Mention(*period.span(), _periods(period)))
                end = max(end, period.end())
            elif not whole and (part := self._part_of_a_label(found, stems, at)):
                last = mentions[-1] if mentions and part.start - mentions[-1].end == 1 else None
                if last and last.labels & part.labels:  # "Sleeping bag", for "Down sleeping bag".
                    mentions[-1] = Mention(last.start, part.end, last.labels & part.labels)
                else:
                    mentions.append(part)
        for name, labels in self._unspaced.items():
            if (at := text.find(name.replace(" ", ""))) >= 0:
                mentions.append(Mention(at, at + len(name.replace(" ", "")), frozenset(labels)))
        mentions.sort(key=lambda each: each.start)
        self._found[text] = mentions
        return mentions

    def _whole_label(self, found: list[re.Match[str]], stems: list[str], at: int) -> Mention | None:
        longest, name, end = None, stems[at], at
        while name in self._openings:
            longest = (name, end) if name in self._whole else longest
            end += 1
            name += f" {stems[end]}" if end < len(stems) else " "
        if not longest:
            return None
        name, end = longest
        written = found[at][0]  # Labels such as US and "New" are also everyday words.
        is_short = len(letters := name.replace(" ", "")) < 3 and letters.isalpha()
        is_everyday = name in self.common or (at > 0 and stems[at - 1] in words.BEFORE_A_QUALITY)
        is_a_word = (
            not written.isupper() or (at == 0 and written == "A")
            if is_short
            else is_everyday and written.islower()
        )
        return Mention(found[at].start(), found[end].end(), frozenset(self._whole[name]), not is_a_word)

    def _part_of_a_label(self, found: list[re.Match[str]], stems: list[str], at: int) -> Mention | None:
        word, written = stems[at], found[at]
        labels = self._by_word.get(word, set())
        if word[0].isdecimal():
            labels = {label for label in labels if _is_a_name(found, stems, at, label)}
            is_exact = True
        elif labels:
            is_head = all(label.endswith(word) for label in labels)  # "Tent", for "Ridge tent".
            # "Latin America" is another name than "North America".
            is_another = at > 0 and found[at - 1][0].istitle() and stems[at - 1] not in self.common
            is_exact = (is_head or written[0][0].isupper()) and not is_another
        else:  # "Seattle" for SEA, and less surely "Phoenix" for PHX.
            codes = self._codes.get(word[0], ()) if written[0].istitle() and len(word) > 4 else ()
            labels = {code for code in codes if code[2] in word[1:].partition(code[1])[2]}
            is_exact = word[:3] in labels
        return Mention(*written.span(), frozenset(labels), is_exact) if labels else None


def _abbreviations(parts: list[str]) -> list[str]:
    """Give "na", "apac" and "latam", for North America, Asia Pacific and Latin America."""
    short = ["".join(part[0] for part in parts), parts[0][:1] + parts[1][:3], parts[0][:3] + parts[1][:2]]
    return [each for each in short if each not in words.COMMON]


def _is_a_name(found: list[re.Match[str]], stems: list[str], at: int, label: str) -> bool:
    """Tell whether a number stands for a label, as in "2 units", "24-month" or "65+"."""
    text, parts = found[at].string, label.split()
    before, after = stems[at - 1] if at else "", text[found[at].end() : found[at].end() + 4]
    if before in parts or not set(parts).isdisjoint(stems[at + 1 : at + 2]):
        return not after.startswith((" or", " and"))
    if _UNSPACED.match(before[-1:]) and after.startswith((":", "：")):  # "ライン2:", for "Line 2".
        return True
    is_a_bound = (
        before in HEDGES_BEFORE
        or stems[max(0, at - 2) : at] == ["up", "to"]
        or after.startswith((" or ", "+"))
    )
    if is_a_bound:  # "Over 2" is no name for the one row "units 2".
        return not (parts[0].isalpha() and parts[0] not in HEDGES_BEFORE and parts[-1] == stems[at])
    return bool(re.match(r"-[^\W\d]", after)) or (at == 0 and after.startswith((" |", ":")))


def _periods(found: re.Match[str]) -> frozenset[str]:
    nth = _ORDINALS.index(found["nth"].casefold()) + 1 if (found["nth"] or "").casefold() in _ORDINALS else 0
    quarter = int(found["quarter"] or 0) or (nth if (found["part"] or "").lower() == "quarter" else 0)
    half = int(found["half"] or 0) or (0 if quarter else nth)
    quarters = [quarter] if quarter else [2 * half - 1, 2 * half] if half else []
    months = [3 * each - back for each in quarters for back in range(3)]
    if first := MONTHS.get((found["month"] or "").lower()) or int(found["iso"] or found["japanese"] or 0):
        last = MONTHS.get((found["until"] or "").lower(), first)
        months = [(first + step - 1) % 12 + 1 for step in range((last - first) % 12 + 1)]
    day = found["day"] or found["day_before"] or found["iso_day"] or found["japanese_day"]
    labels = [*(f"@q{each}" for each in quarters), *(f"@m{each}" for each in months)]
    return frozenset(
        [*labels, *([f"@y{found['year']}"] if found["year"] else []), *([f"@d{int(day)}"] if day else [])]
    )

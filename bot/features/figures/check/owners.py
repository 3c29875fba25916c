"""Which of the names in a sentence each of its figures belongs to."""

import re
from collections.abc import Sequence
from typing import TypeVar

from bot.features.figures.check import words
from bot.features.figures.check.labels import is_period
from bot.features.figures.check.mentions import Mention
from bot.render.figures import Figure

T = TypeVar("T", Mention, Figure)
_LIST_GAP = re.compile(r"\W*(?:and|or|und|et|y|bzw|と)?\W*(?:the\s)?")
_BESIDE = re.compile(r"[^\w,;]{1,4}|\s(?:in|for|at)\s")


def is_beside(text: str, mention: Mention, figure: Figure) -> bool:
    """Tell whether a name stands right by a figure, as in "Phuket (4,580)"."""
    return bool(_BESIDE.fullmatch(text[mention.end : figure.start] or text[figure.end : mention.start]))


def is_a_baseline(text: str, mention: Mention) -> bool:
    """Tell whether a name is only what something is compared with, as in "up 5% from 2025"."""
    if re.match(r"\sby\s\D{0,12}\d", text[mention.end :]):  # As in "it beat Paris by 300".
        return True
    has_its_own_figure = re.match(r"(?:\s\d{4})?(?:\s?\(|['’]s\s)", text[mention.end :])
    before = re.sub(r"(?<=\s)[A-Z]\w+\s$", "", text[max(0, mention.start - 40) : mention.start])
    return not has_its_own_figure and bool(words.BEFORE_A_BASELINE.search(before))


def points_elsewhere(text: str, own: Sequence[Mention], figure: Figure, after: str) -> bool:
    """Look for words such as "up from" between a figure and the name that it seems to belong to."""
    nearest = min(own, key=lambda each: min(abs(each.start - figure.end), abs(figure.start - each.end)))
    is_time, follows = is_period(min(nearest.labels)), nearest.start >= figure.end
    if is_time and not follows and re.fullmatch(r"\s?(?:→|->|to|auf)\s?", after):
        return True  # In "2026: $967K → $1.17M", it is the value of the period before.
    if follows and text[figure.end : nearest.start] == " " and text[nearest.start].islower():
        return True  # In "1,893 trial users converted", the name only describes them.
    if is_beside(text, nearest, figure):
        return False
    if follows:
        return nearest.start - figure.end > 30 or "," in text[figure.end : nearest.start]
    aside = words.ASIDE.match(text)
    if aside and 0 < nearest.start < aside.end() <= figure.start:
        return True
    near = f"{text[nearest.end : figure.start]}§{re.split('[,;()]', after)[0][:30]}"
    if not figure.is_money:  # "From" gives no earlier value in "$8,034 from 15 orders".
        near = re.sub(r"[$€£]\S+ from §", "§", near)
    opens_a_clause = re.search(r"[,;] (?:and|but|so) (?:only )?§ ?[a-z]", near)  # ", and 1,284 remain open".
    return bool(
        opens_a_clause or words.ANOTHER_ROW.search(near) or (is_time and words.ANOTHER_TIME.search(near))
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
    tied = {other.start: _tied(text, mentions, other) for other in figures}
    earlier = [other for other in figures if other.end <= figure.start]
    since = earlier[-1].end if earlier else 0
    taken = {mention for other in earlier for mention in tied[other.start]}
    free = [mention for mention in mentions if mention.end <= figure.start and mention not in taken]
    near = [mention for mention in free if mention.start >= since]
    if near and re.fullmatch(r"[^,;()]{0,12}\(|\s?[:=]\s?\W?", text[near[-1].end : figure.start]):
        is_one_of_a_pair = re.match(r"\S*\s(?:against|vs\.?|versus)\s", text[figure.end :])
        return free if is_one_of_a_pair else near[-1:]
    if tied[figure.start]:
        return [
            *tied[figure.start],
            *(near if not near or "," not in text[near[-1].end : figure.start] else ()),
        ]
    if near:
        return near
    if earlier and tied[earlier[-1].start] and earlier[-1].unit is figure.unit:
        return []  # In "5% in May, 6% in June and 7% since", the last has a row of its own.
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


def paired_in_order(
    text: str, mentions: Sequence[Mention], figures: Sequence[Figure], figure: Figure
) -> list[Mention]:
    """Pair "Europe and Asia follow with 309 and 253" in order."""
    if len(mentions) < 2:
        return []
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

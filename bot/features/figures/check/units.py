"""Reading a figure in the unit of its heading, and in the units that the rows may be in."""

import re
from collections.abc import Iterable, Sequence

from bot.features.figures.check import words
from bot.features.figures.check.labels import WORD, stem
from bot.features.figures.check.results import Result
from bot.features.figures.check.sentences import Sentence
from bot.render.figure_words import SCALES
from bot.render.figures import Figure, Unit

_UNIT_AFTER = re.compile(r"(?:(?:[-–]|\s(?:to|and|bis|und|bzw\.|et|à|y|a)\s)[\d.,]+)?\s?([A-Za-z]+)\b")
_UNIT_FAMILIES = {unit: family for family in words.UNITS for unit in family}


def apply_heading(figure: Figure, sentence: Sentence) -> None:
    """A table's heading may hold its figures' unit, and so may the words above the table."""
    heading = sentence.text[: sentence.figures_from]
    if figure.unit is not Unit.AMOUNT or figure.has_scale:
        return
    if not figure.is_money and words.HEADING_POINTS.search(heading):
        figure.unit = Unit.POINTS
    elif not figure.is_money and ("%" in heading.partition("|")[2] or "(%)" in heading):
        figure.unit = Unit.PERCENT
    elif scale := words.HEADING_SCALE.search(heading) or words.HEADING_SCALE.search(sentence.caption):
        scaled = figure.numbers[0].times(SCALES[(scale[1] or scale[2]).casefold()])
        is_certain = scale.string is heading and re.search("[$€£]", scale[0])  # "(m)" may be metres.
        figure.numbers = [scaled] if is_certain else [scaled, *figure.numbers]


def convert(figure: Figure, text: str, column_words: set[str]) -> None:
    """Add what a figure such as "3 hours" is in other units: any, unless a column names its own."""
    if (word := _UNIT_AFTER.match(text, figure.end)) and (
        family := _UNIT_FAMILIES.get(unit := stem(word[1]))
    ):
        known = column_words & family.keys()
        sizes = {family[each] for each in (known if unit in known else family)} - {family[unit]}
        figure.numbers += [figure.numbers[0].times(family[unit] / size) for size in sorted(sizes)]


def apply_unit_of_results(
    figures: Sequence[Figure], results: Sequence[Result], titles: Iterable[str]
) -> None:
    """Rows may be in thousands or millions. A title says so, or two figures that match only then show it."""

    def is_a_cell(figure: Figure, factor: float) -> bool:
        low, high = figure.numbers[0].low / factor, figure.numbers[0].high / factor
        return any(each.between(low / scale, high / scale) for each in results for scale in each.scales)

    large = [
        each for each in figures if each.unit is Unit.AMOUNT and (each.has_scale or each.numbers[0].step > 99)
    ]
    if not (unmatched := [each for each in large if not is_a_cell(each, 1)]):
        return
    exact = {each.text: each for each in unmatched if each.numbers[0].value > 99 * each.numbers[0].step}
    votes = {
        factor: sum(is_a_cell(each, factor) for each in exact.values()) for factor in (1e3, 1e6, 1e7, 1e9)
    }
    for word in WORD.findall(" ".join(titles).casefold()):
        if len(word) > 2 and (factor := SCALES.get(word)):
            votes[factor] = votes.get(factor, 0) + 2
    if votes[factor := max(votes, key=votes.__getitem__)] > 1:
        for figure in unmatched:
            figure.numbers.insert(0, figure.numbers[0].times(1 / factor))

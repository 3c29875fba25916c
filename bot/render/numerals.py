"""How a locale writes figures. Only the separators change, so no digit is lost or rounded."""

import re
from dataclasses import dataclass
from functools import lru_cache

ENGLISH_FIGURE = re.compile(r"(?P<whole>[0-9]+(?:,[0-9]{3})*)(?:\.(?P<fraction>[0-9]+))?")
# Slack's name for Latin American Spanish would otherwise mean Spanish in Laos.
STANDARD_NAMES = {"es-LA": "es-419"}


@dataclass(frozen=True, slots=True)
class Numerals:
    decimal: str = "."
    group: str = ","
    group_sizes: tuple[int, int] = (3, 3)  # Of the last group, and of each one before it.

    def rewrite(self, english: str) -> str:
        """Rewrite the figures in text that we formatted ourselves. Digits that are not grouped stay so."""
        return english if self == ENGLISH else ENGLISH_FIGURE.sub(self._figure, english)

    def _figure(self, figure: re.Match[str]) -> str:
        whole = self._grouped(figure["whole"].replace(",", "")) if "," in figure["whole"] else figure["whole"]
        return whole + self.decimal + figure["fraction"] if figure["fraction"] else whole

    def _grouped(self, digits: str) -> str:
        last, other = self.group_sizes
        groups, rest = [digits[-last:]], digits[:-last]
        while rest:
            groups.append(rest[-other:])
            rest = rest[:-other]
        return self.group.join(reversed(groups))


ENGLISH = Numerals()


@lru_cache(maxsize=100)
def numerals_of(locale: str) -> Numerals:
    """Look up one of Slack's locales, such as "de-DE". This may read files, so call it in a thread."""
    if locale.partition("-")[0] in ("", "en"):
        return ENGLISH
    from babel import Locale, UnknownLocaleError, numbers

    try:
        known = Locale.parse(STANDARD_NAMES.get(locale, locale), sep="-")
    except (UnknownLocaleError, ValueError):
        return ENGLISH
    sizes = known.decimal_formats[None].grouping
    return Numerals(numbers.get_decimal_symbol(known), numbers.get_group_symbol(known), sizes)

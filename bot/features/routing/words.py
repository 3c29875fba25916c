"""The words of a text that can tell one agent from another, as stems. No I/O."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from babel import Locale, units
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

# Those for which tantivy has both a stemmer and stop words. Any other language is matched by whole words.
LANGUAGES = {
    "english": "en",
    "danish": "da",
    "dutch": "nl",
    "finnish": "fi",
    "french": "fr",
    "german": "de",
    "hungarian": "hu",
    "italian": "it",
    "norwegian": "nb",
    "portuguese": "pt",
    "russian": "ru",
    "spanish": "es",
    "swedish": "sv",
}
# Tantivy's English stop words leave out those that questions are made of. None of these names a subject.
ASKING = """what which who whom whose when where why how much many long often do does did done doing has have
had having been being am were can could should would may might must i me my we us our ours you your its them
those he she his her so than too very just also only any all each every some other both about from over under
above below between against across after before during since until up down out off here now again please show
tell give get got list find see know need want take make like vs versus compare compared top most least more
less best worst biggest largest smallest highest lowest total average median number count share rate percent
percentage trend change changed last next previous current latest recent today yesterday tomorrow ago far
daily weekly monthly quarterly yearly one two three five ten data question questions answer answers agent"""
TIME_UNITS = ("hour", "day", "week", "month", "quarter", "year")

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Japanese, Chinese and Korean.
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_HIRAGANA = re.compile("[\u3040-\u309f]+")  # Japanese writes its grammar in these.
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|t|d|m|re|ve|ll)\b")
# In "returns by product", the subject is returns. What follows such a word only splits the figures.
_BREAKDOWN = re.compile(r"\b(?:by|per|nach|pro|par|por)\b([^.:;?!\n]*)", re.IGNORECASE)


def language_of(texts: Iterable[str]) -> str:
    """Give the language whose stop words are most of the texts."""
    text = " ".join(texts)
    return min(LANGUAGES, key=lambda language: len(_without_stop_words(language).analyze(text)))


def split(text: str, language: str) -> tuple[list[str], list[str]]:
    """Give the stems of what a text is about, and of what it breaks that down by."""
    return stems(_BREAKDOWN.sub(" ", text), language), stems(" ".join(_BREAKDOWN.findall(text)), language)


def stems(text: str, language: str) -> list[str]:
    text = _CONTRACTION.sub("", unicodedata.normalize("NFKC", text).lower())
    spaced = _analyzer(language).analyze(_UNSPACED_RUN.sub(" ", text).replace("_", " "))
    # Where no spaces mark the words, each pair of characters stands for one.
    runs = _UNSPACED_RUN.findall(_HIRAGANA.sub(" ", text))
    pairs = [run[at : at + 2] for run in runs for at in range(len(run) - 1)]
    return [stem for stem in spaced if len(stem) > 1 and not stem.isdigit()] + pairs


def specificity(stem: str) -> float:
    """Weigh a stem at about 1. A short word, such as "pay", is common and has many senses."""
    return 1.0 if _UNSPACED_RUN.match(stem) else math.sqrt(min(len(stem), 8) / 6)


@cache
def _without_stop_words(language: str) -> TextAnalyzer:
    return _builder(language).build()


@cache
def _analyzer(language: str) -> TextAnalyzer:
    ignored = Filter.custom_stopword([*ASKING.split(), *_calendar("en"), *_calendar(LANGUAGES[language])])
    builder = _builder(language).filter(Filter.stopword("english")).filter(ignored)
    return builder.filter(Filter.stemmer(language)).filter(Filter.ascii_fold()).build()


def _builder(language: str) -> TextAnalyzerBuilder:
    lower_case = TextAnalyzerBuilder(Tokenizer.regex(r"\w+")).filter(Filter.lowercase())
    return lower_case.filter(Filter.stopword(language))


def _calendar(code: str) -> list[str]:
    """List a language's words for dates, which a question to any agent may have."""
    locale = Locale(code)
    names = [*locale.months["format"]["wide"].values(), *locale.days["format"]["wide"].values()]
    spans = [units.format_unit(n, f"duration-{unit}", locale=locale) for unit in TIME_UNITS for n in (1, 5)]
    return re.findall(r"[^\W\d]+", " ".join([*names, *spans]).lower())

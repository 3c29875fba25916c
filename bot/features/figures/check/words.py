"""The words that the check knows: English, and the commonest of German, French, Spanish and Japanese."""

import re


def _any(text: str, template: str = r"\b(?:{})\b") -> re.Pattern[str]:
    """Match any of some words. An underscore stands for a space."""
    return re.compile(template.format("|".join(text.split()).replace("_", r"\s")), re.IGNORECASE)


SCALES = {
    **dict.fromkeys(("k", "thousand", "tsd", "tsd.", "tausend", "mille", "mil"), 1e3),
    "lakh": 1e5,
    **dict.fromkeys(
        ("m", "mm", "mn", "mio", "mio.", "million", "millions", "millionen", "millón", "millones"), 1e6
    ),
    "crore": 1e7,
    **dict.fromkeys(("b", "bn", "billion", "mrd", "mrd.", "md", "milliard", "milliards", "milliarden"), 1e9),
    "mil millones": 1e9,
    **dict.fromkeys(("t", "tn", "trillion"), 1e12),
}
UNITS = (
    r"percentage[\s-]points?|basis\spoints?|prozentpunkten?|points?|puntos?|punkten?|pp|pts?|bps?|ポイント"
    r"|percent|per\scent|prozent|pour\scent|por\sciento|x|times|-?fold|mal|fois|veces"
)
_MONTH_NAMES = (
    "january jan januar janvier enero",
    "february feb februar février febrero",
    "march mar märz mars marzo",
    "april apr avril abril",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet julio",
    "august aug août agosto",
    "september sept sep septembre septiembre",
    "october oct oktober octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember décembre diciembre",
)
MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
# A number after one of these is a rank, an id or a period.
BEFORE_A_NAME = (
    r"top|bottom|first|last|past|next|previous|trailing|rank(?:ed|s)?|no\.|number|id|weeks?|days?"
    r"|month|year|quarter|tier|level|step|phase|page|version|line|zone|aged?s?|fy|kw|figure|table|section|hour|http|code"
)

_BEFORE = r"(?:\b|(?<=\W)|^)(?:{})\s?[-+−]?$"
_AFTER = r"\s?(?:{})"
_OVER = r"""over above more_than exceed\w* at_least upwards_of surpass\w* topp(?:ed|ing) tops north_of past
    beyond > ≥ über mehr_als gut plus_de más_de"""
_UNDER = """under below less_than fewer_than nearly almost up_to at_most short_of shy_of within approaching
    < ≤ unter weniger_als fast knapp moins_de près_de presque menos_de casi"""
_ABOUT = r"""about around approximately approx\. roughly some close_to near circa ca\. estimated ~ ≈ rund etwa
    ungefähr environ unos unas cerca_de aproximadamente alrededor_de"""
# For each hedge, the words before a figure and those after it.
HEDGES = {
    "over": (_any(_OVER, _BEFORE), _any("or_more and_above 以上 超 を超 強 余", _AFTER)),
    "under": (_any(_UNDER, _BEFORE), _any("or_less or_fewer 以下 未満 弱 近く", _AFTER)),
    "about": (_any(_ABOUT, _BEFORE + "|(?:約|およそ)$"), _any("or_so 前後 程度 ほど", _AFTER)),
}

_SECONDS = {"ms": 0.001, "millisecond": 0.001, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60}
_SECONDS |= {"h": 3_600, "hr": 3_600, "hour": 3_600, "day": 86_400, "week": 604_800}
_SECONDS |= {"month": 2_630_016, "year": 31_557_600}
_METRIC = _any("[kMGT]Wh? [kMGTP]B [kMG][tlL] kg g km t tonnes? tons? litres? liters? cents?", r"\s?(?:{})\b")


def conversions(after: str) -> list[float]:
    """Give the factors by which a column may differ from a figure in the unit that follows it."""
    unit = re.match(r"\s?([a-z]*)", after[:15])
    if seconds := unit and (_SECONDS.get(unit[1]) or _SECONDS.get(unit[1].removesuffix("s"))):
        return [1.0, *(seconds / other for other in set(_SECONDS.values()) if other != seconds)]
    return [1.0, 1e3, 1e6, 1e9, 1e-3, 0.01] if _METRIC.match(after) else [1.0]


DECIMAL_COMMA = _any("und der das mit bei von les des avec dans et los las con del que el com")

# In a column's name
RATE = _any("pct percent percentage perc rate ratio share margin growth change yoy mom qoq ctr cvr util\\w*")
NAMING = _any(
    "id code zip postcode key sku no nr rank year yr month quarter qtr week day hour dow tier level"
)
AVERAGE = _any("avg average mean per")
MONEY = _any(
    "revenue sales cost costs spend price amount value profit usd eur gbp income fees? mrr arr salary"
)
COLUMN_SCALES = {"k": 1e3, "thousands": 1e3, "m": 1e6, "mm": 1e6, "millions": 1e6, "mn": 1e6, "bn": 1e9}
COLUMN_SCALES |= {"billions": 1e9, "cents": 0.01, "bps": 0.01, "musd": 1e6, "kusd": 1e3, "keur": 1e3}
HEADING_POINTS = _any(r"pp|p\.p|ppts?|pts|percentage_points?")
HEADING_SCALE = re.compile(
    r"(?:[($€£]\s?|\bin\s)(k|m|mm|b|bn|thousand|million|billion|mio|tsd|mrd)s?\b|\b(k|m)[€$]", re.IGNORECASE
)

# In a sentence
COUNTS = {
    word: count
    for count, word in enumerate(["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 2)
}
SEVERAL = re.compile(rf"\b(?:top|bottom|first|last|final|the|these|those)\s({'|'.join(COUNTS)}|\d\d?)\b")
SUPPOSING = _any(
    r"""cagr compound\w* previously i_(?:reported|said)
    would could should if aim aiming target(?:ing)? goal recommend\w* suggest consider assum\w+
    project(?:ed|ion|s) forecast annuali[sz]\w+ run[\s-]rate benchmark industry typical(?:ly)? e\.g expect
    try towards? potential(?:ly)? opportunity würde könnte sollte ziel objectif objetivo"""
)
ADVICE = _any(
    r"recommend\w* next_steps? actions? suggest\w* empfehlung\w* recommandations? recomendaci\w+ 提言 推奨"
)
ORDER = _any(
    "set require test raise cut reduce increase offer add move shift keep cap limit review launch bring"
)
# The figure is of a row that the sentence does not name: "against 467 for the leader".
ANOTHER_ROW = _any(
    r"""vs versus against compared than behind ahead_of while whereas others? rest remaining overall combined
    leader range[sd]? ranging between followed every each all elsewhere gegenüber contre frente
    the_(?:average|total|next) and_the for_the those"""
)
# A name after one of these is what the figure is compared with: "Since January, revenue has grown to 712".
BEFORE_A_BASELINE = _any(
    r"""compared_(?:to|with) relative_to versus vs\.? against than from over unlike beats? ahead_of behind
    (?:since|after|following)(?:_\w+){0,3}""",
    r"\b(?:{})\s(?:the\s)?$",
)
ANOTHER_TIME = _any(
    """from previous(?:ly)? prior earlier before after last ago following then later since
    vorjahr\\w* von vormonat précédente? anterior""",
    r"\b(?:{})\b|前年|前月|から",
)
# Words near a figure, which § stands for, that say how it was worked out.
_MOVES = """up down grew grow(?:th|ing|n)? rose ris(?:e|ing) f[ae]ll drop(?:ped)? gain(?:ed)? increase[sd]?
    decrease[sd]? decline[sd]? slipped dipped jump(?:ed)? climb(?:ed)? lift change higher lower above below
    more less fewer yoy anstieg wachstum hausse baisse creció"""
STEPS = {
    "sum": _any(
        r"""(?:sub)?total(?:s|ing|ed|ling|led)? combined together sum overall all between_them adds?_up
        insgesamt gesamt\w*"""
    ),
    "mean": _any(
        r"""average[sd]? averaging avg mean typical §_\s?(?:per|a)_(?:day|week|month|year) durchschnitt\w*
        moyenne"""
    ),
    "difference": _any(
        f"{_MOVES} gap difference ahead behind by add(?:ed|ing)? lost apart extra short variance profit net"
    ),
    "change": _any(_MOVES),
    "ratio": _any(
        r"""share §_\s?of §_\s?de per each account(?:s|ed|ing)?_for ma[dk]es?_up rate margin average
        averaging anteil"""
    ),
    "product": _any("implie[sd] yields? worth equals? means"),
}
# A label after one of these belongs to the figure before it: "$301K for stores".
TIES = re.compile(
    r"[^,;:()]{0,28}?\b(?:in|for|at|on|from|by|of|during|through|via|im|en|pour|para|für|bei)\s(?:the\s)?|\s?\(|\s",
    re.IGNORECASE,
)

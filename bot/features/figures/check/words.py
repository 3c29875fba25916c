"""The words that the check knows: English, and the commonest of German, French, Spanish and Japanese."""

import re

from bot.render.figure_words import phrases


def _any(text: str, template: str = r"\b(?:{})\b") -> re.Pattern[str]:
    """Match any of some words. An underscore stands for a space."""
    return re.compile(template.format("|".join(text.split()).replace("_", r"\s")), re.IGNORECASE)


def _set(text: str) -> frozenset[str]:
    return frozenset(phrases(text))


# Units that can be converted into each other, with their sizes.
UNITS: tuple[dict[str, float], ...] = (
    {"ms": 0.001, "millisecond": 0.001, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60}
    | {"h": 3_600, "hr": 3_600, "hrs": 3_600, "hour": 3_600, "day": 86_400, "week": 604_800}
    | {"month": 2_630_016, "year": 31_557_600},
    {"wh": 1, "kwh": 1e3, "mwh": 1e6, "gwh": 1e9, "twh": 1e12},
    {"w": 1, "kw": 1e3, "mw": 1e6, "gw": 1e9},
    {"byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "pb": 1e15},
    {"g": 1, "gram": 1, "kg": 1e3, "tonne": 1e6, "ton": 1e6, "kt": 1e9, "mt": 1e12},
    {"litre": 1, "liter": 1, "kl": 1e3, "ml": 1e6, "gl": 1e9},
    {"metre": 1, "meter": 1, "km": 1e3},
    {"cent": 1, "usd": 100},
)

# In a column's name
RATE = _set(
    """pct percent percentage perc rate ratio share margin growth change yoy mom qoq ctr cvr util utilization
    utilisation"""
)
NAMING = _set(
    "id code zip postcode key sku no nr rank year yr month quarter qtr week day hour dow tier level"
)
AVERAGE = _set("avg average mean median per")
MONEY = _set(
    """revenue sales cost costs spend price amount value profit usd eur gbp income fee fees mrr arr salary
    balance payroll wages fare paid cash cogs opex expense expenses gmv aov ltv acv dollars umsatz"""
)
COLUMN_SCALES = {"k": 1e3, "thousands": 1e3, "m": 1e6, "mm": 1e6, "millions": 1e6, "mn": 1e6, "bn": 1e9}
COLUMN_SCALES |= {"billions": 1e9, "cents": 0.01, "bps": 0.01, "musd": 1e6, "kusd": 1e3, "keur": 1e3}
HEADING_POINTS = _any(r"pp|p\.p|ppts?|pts|percentage_points?")
HEADING_SCALE = re.compile(
    r"(?:[($€£]\s?|\bin\s)(k|m|mm|b|bn|thousand|million|billion|mio|tsd|mrd)s?\b|\b(k|m)[€$]",
    re.IGNORECASE | re.ASCII,
)

# In a sentence
COMMON = _set(
    """the and for with from not new other per all non over under a an as at be by in is it of on or so to up
    we"""
)
# A label after one of these describes something, and names no row: "volume is high".
BEFORE_A_QUALITY = _set("is are was were be been stay stayed remain remained very still too not")
COUNTS = {"single": 1} | dict(
    zip(phrases("one two three four five six seven eight nine ten"), range(1, 11), strict=True)
)
SEVERAL = re.compile(rf"\b(?:top|bottom|first|last|final|the|these|those|all)\s({'|'.join(COUNTS)}|\d\d?)\b")
# These make a supposition of their whole sentence, and the next of the figure beside them.
SUPPOSING = _any(
    r"""previously i_(?:reported|said) would could should if aim aiming recommend\w* suggest consider assum\w+
    e\.g expect try würde könnte sollte"""
)
NOT_MEASURED = _any(
    r"""cagr compound\w* target(?:ing)? goal project(?:ed|ion|s) forecast annuali[sz]\w+ run[\s-]rate
    benchmark industry typical(?:ly)? towards? potential(?:ly)? opportunity ziel objectif objetivo"""
)
ADVICE = _any(
    r"recommend\w* next_steps? actions? suggest\w* empfehlung\w* recommandations? recomendaci\w+ 提言 推奨"
)
ORDER = _any(
    "set require test raise cut reduce increase offer add move shift keep cap limit review launch bring"
)
# The figure, which § stands for, is of a row that is not named: "against 467 for the leader".
ANOTHER_ROW = _any(
    r"""(?:vs|versus|against|compared|while|whereas|followed|each|ahead_of|gegenüber|contre|frente)(?=.*§)
    than(?!_(?:doubl|tripl|halv))(?=.*§) behind(?!,?_(?:at|with))(?=.*§) others? rest remaining overall
    combined leader rivals? competitors? runners?-up range[sd]? ranging between(?!\s?[(,]) every all
    elsewhere dernière? the_(?:average|total|next|former|latter)
    (?:trails?|beats?|exceeds?)(?=_(?:the_)?§) and_the(?!_(?:most|least|best|worst|\w+est))
    for_the (?<!of_)those"""
)
# A figure after one of these is of another row than the last, unless the sentence says that it need not be.
CONTRAST = _any(r"^_to vs\.? versus against compared_(?:to|with) gegenüber contre", r"(?:{})\s$")
EQUAL = _any(
    r"""same equal\w* match\w* identical both also too unchanged flat steady level tied? again overall average
    total together combined"""
)
# A name after one of these is what the figure is compared with: "Since January, revenue has grown to 712".
BEFORE_A_BASELINE = _any(
    r"""compared_(?:to|with) relative_to versus vs\.? against than from over unlike beats? ahead_of behind
    (?:since|after|following)(?:_\w+){0,3}""",
    r"\b(?:{})\s(?:the\s)?$",
)
# The names in such an opening are not what the rest is about: "Excluding Paris, the best had 5,132".
ASIDE = _any(
    r"(?!during|look|regard|turn|start)\w+ing apart aside besides despite except like without (?:al)?though",
    r"(?:{})\s[^,]*,",
)
ANOTHER_TIME = _any(
    r"""from(?=[^§]{0,12}§) previous(?:ly)? prior earlier before after last ago following then later since but
    and_(?:finish|end|clos|peak)\w*
    vorjahr\w* von vormonat précédente? anterior""",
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
    r"[^,;:()]{0,28}?\b(?:in|for|at|on|from|by|of|during|through|via|among|with|im|am|en|au|pour|para|für|bei)\s(?:the\s)?|\s?\(|\s",
    re.IGNORECASE,
)

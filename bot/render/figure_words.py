"""The words around figures: English, and the commonest of German, French, Spanish and Japanese."""


def phrases(text: str) -> list[str]:
    """Split a list of words, in which an underscore stands for a space."""
    return [each.replace("_", " ") for each in text.split()]


_SCALES = {
    1e3: "k thousand thousands tsd tsd. tausend mille mil mila duizend bin tys. tis. тыс. тысяч",
    1e5: "lakh",
    1e6: """m mm mn mln mio mio. million millions millionen millón millones milhão milhões milione milioni
        miljoen miljoner millioner milyon juta млн""",
    1e7: "crore",
    1e9: """b bn bln billion billions mrd mrd. md mds milliard milliards milliarde milliarden mil_millones
        bilhão bilhões miliardo miliardi miljard miljarder milyar miliar mld млрд""",
    1e12: "t tn trillion lakh_crore",
}
SCALES = {word: scale for scale, text in _SCALES.items() for word in phrases(text)}
# Of Japanese, Chinese and Korean. They stand among the digits, as in "1億2,300万".
ASIAN_SCALES = {"百": 1e2, "千": 1e3, "천": 1e3, "万": 1e4, "萬": 1e4, "만": 1e4}
ASIAN_SCALES |= {"億": 1e8, "亿": 1e8, "억": 1e8, "兆": 1e12, "조": 1e12}
POINTS = (
    r"percentage[\s-]points?|basis\spoints?|prozentpunkten?|points?|puntos?|punkten?|pp|pts?|bps?|ポイント"
)
PERCENT = r"percent|per\scent|pct|prozent|pour\scent|por\sciento|パーセント"
TIMES = r"x|times|-?fold|mal|fois|veces"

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
BEFORE_A_NAME = frozenset(
    phrases(
        """top bottom first last past next previous trailing rank ranks ranked no. number id week weeks day
        days month year quarter tier level step phase page version line zone age ages aged fy kw figure table
        section hour http code"""
    )
)

_OVER = """over above more_than exceed exceeds exceeded exceeding at_least upwards_of surpass surpasses
    surpassed surpassing topped topping tops passed passing crossed crossing north_of past beyond
    > ≥ über mehr_als gut plus_de más_de"""
_UNDER = """under below less_than fewer_than nearly almost up_to at_most short_of shy_of within approaching
    < ≤ unter weniger_als fast knapp moins_de près_de presque menos_de casi"""
_ABOUT = """about around approximately approx. roughly some close_to near circa ca. estimated ~ ≈ rund etwa
    ungefähr environ unos unas cerca_de aproximadamente alrededor_de 約 およそ"""
HEDGES_BEFORE = {
    phrase: hedge
    for hedge, text in (("over", _OVER), ("under", _UNDER), ("about", _ABOUT))
    for phrase in phrases(text)
}
HEDGES_AFTER = {
    **dict.fromkeys(phrases("or_more and_above 以上 超 を超 強 余"), "over"),
    **dict.fromkeys(phrases("or_less or_fewer 以下 未満 弱 近く"), "under"),
    **dict.fromkeys(phrases("or_so 前後 程度 ほど"), "about"),
}

# Short words that give a text's language away. Any other text counts as English.
LANGUAGES = {
    "de": frozenset(phrases("und der das mit bei von im auf den")),
    "fr": frozenset(phrases("les des avec dans et le du est")),
    "es": frozenset(phrases("los las con del que el por una")),
    "pt": frozenset(phrases("com foi em uma os")),
}

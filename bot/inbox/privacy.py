"""Whether a text asks for a private answer, however it is typed. No I/O.

A needless private answer costs one click on Share, and a wrong public one cannot be taken back. So whatever
might ask for privacy counts. Only a clear option is taken out of the text: any other word may be part of the
question, and stays.
"""

import re
from difflib import get_close_matches

from bot.model import Privacy

DASH = "[-‐‑‒–—―−－ー]"
SYNONYMS = ("p", "dm", "secret", "secretly", "confidential", "confidentially")

_CODE = re.compile(r"`([^`]+)`")
# Phones and Macs turn "--" into a dash, and an option copied from the help text keeps its styling.
# One hyphen inside a word, as in "non-private", is no option.
_OPTION = re.compile(
    rf"""(?P<open>[`*_~(\["“'‘]{{0,2}}) (?!(?<=\w)-\w) (?P<dash>{DASH}{{1,3}}) (?P<gap>[^\S\n]?)
         (?P<word>[a-z]{{1,14}}) (?![a-z0-9]) (?:[=:](?:true|yes|on))?
         (?P<close>[`*_~)\]"”'’]{{0,2}}[,:]?)""",
    re.IGNORECASE | re.VERBOSE,
)
# What "private" describes when it is part of the question.
_TOPICS = (
    r"[\s-](?:label|sector|equity|school|beta|preview|interval|score|channel|held|owned|funded|insured|run)"
)
_IN_WORDS = re.compile(
    rf"""(?:^|[.?!;(\[]\s{{0,3}}) [*_`/\#]? private \b (?!{_TOPICS})
      # The word ends a clause, or has only courtesy after it. In "public or private" it is a choice.
      | \b (?<!and\s) (?<!\bor\s) (?<!vs\s) (?<!non-) private
        (?: \s{{0,3}} (?:[,.!;:)\]]|$)
          | \s (?:please|pls|plz|thanks?|thx|ty|instead|answer|reply|question) \b )
        (?!\s(?:and|or|public)\b)
      | \b (?:privately|confidentially) \b (?!{_TOPICS})
      | \b (?:in|keep(?:\s\w+){{1,2}}|make\s(?:it|this|that)|(?:it|this|that)(?:\sis|['’]s))
        \s (?:private|confidential|confidence) \b (?!{_TOPICS})
      | \b (?:(?:dm|pm|direct\smessage) \s me | dm \s (?:it|this|that|the\s(?:answer|result|report))) \b
      | \b (?:(?:in|by|via|to|as) \s (?:(?:a|my|our)\s)? | me\sa\s) (?:dms?|(?:direct|private)\smessages?) \b
      | \b (?:only|just) \s (?:to|for) \s me \b | \b for\smy\seyes\sonly \b
      | \b (?:do\snot|don['’]?t|never) \s (?:post|answer|reply|share|show) (?:\s\w+){{0,2}}
        \s (?:here|publicly|in\s(?:the\s|this\s)?(?:channel|public)) \b
      | \b not \s (?:publicly|in\spublic(?!{_TOPICS})|in\s(?:the|this)\schannel) \b""",
    re.IGNORECASE | re.VERBOSE,
)
_NOTHING_ELSE = re.compile(
    r"(?:\W|_|\b(?:private(?:ly)?|please|pls|plz|sorry|oops|wait|actually|instead|thanks?|thx|you|i|meant"
    r"|make|keep|answer|reply|send|should|can|could|be|is|was|it|this|that|the|in|by|to|a|my|me|dms?)\b)*",
    re.IGNORECASE,
)


def read(text: str) -> tuple[str, Privacy]:
    """Give the text without its clear options, and how surely it asks for privacy."""
    # In the middle of code, "--" begins a SQL comment.
    in_code = {at for code in _CODE.finditer(text) for at in range(code.start(1) + 1, code.end(1))}
    kept, position, privacy = "", 0, Privacy.NOT_ASKED
    for option in _OPTION.finditer(text):
        is_quoted = option.start("dash") in in_code and option.end("word") in in_code
        if is_quoted or not _means_private(option["word"], is_spaced=bool(option["gap"])):
            continue
        if _is_clear(option):
            kept, position = _joined(kept, text[position : option.start()]), option.end()
            privacy = Privacy.ASKED
        elif privacy is Privacy.NOT_ASKED:
            privacy = Privacy.PERHAPS
    rest = _joined(kept, text[position:]).strip()
    if privacy is Privacy.NOT_ASKED and _IN_WORDS.search(_CODE.sub(" ", rest)):
        privacy = Privacy.PERHAPS
    return rest, privacy


def is_only_privacy(text: str) -> bool:
    """Tell whether a text asks for privacy and nothing else, as "oops, private please" does."""
    rest, privacy = read(text)
    rest = re.sub(r":[\w+-]+:", "", rest)  # Emoji.
    return privacy is not Privacy.NOT_ASKED and len(rest) < 60 and bool(_NOTHING_ELSE.fullmatch(rest))


def _means_private(word: str, *, is_spaced: bool) -> bool:
    word = word.lower()
    if is_spaced:  # The dash may be punctuation, so a near miss such as "pirate" is just a word.
        return word in ("priv", "private", "privately")
    is_cut_short = len(word) > 1 and "private".startswith(word)
    return word in SYNONYMS or is_cut_short or bool(get_close_matches(word, ["private"], 1, 0.7))


def _is_clear(option: re.Match[str]) -> bool:
    """Tell an option from a dash that may be punctuation, as in "sales by sector —private versus public"."""
    before, after = option.string[: option.start()], option.string[option.end() :]
    if bool(option["open"]) != bool(option["close"].rstrip(",:")):
        return False  # Its bracket or quote belongs to the words around it.
    is_double, is_last = len(option["dash"]) > 1, not after.strip(" .?!")
    if option["gap"]:
        follows_sentence = before.rstrip().endswith(("?", ".", "!"))
        return (is_double and not before) or (is_last and (is_double or follows_sentence))
    is_beside_option = re.match(rf"\s+{DASH}", after) or re.search(rf"{DASH}agent\W+\S+\s+$", before[-100:])
    return bool(is_double or not before or is_beside_option or (is_last and not before[-1].isalnum()))


def _joined(left: str, right: str) -> str:
    """Close the gap that an option leaves."""
    left, right = left.rstrip(" "), right.lstrip(" ")
    if re.fullmatch(r"[.?!]+\s*", right):
        return left if left.endswith(("?", ".", "!")) or not left else left + right
    return f"{left} {right}" if left and right else left or right

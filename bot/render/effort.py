"""How much work it is to read and draw some Markdown, judged by counting its signs.

Length alone says little: 100 kB of sentences takes a twentieth of the time of 100 kB of list items.
"""

MAX_EFFORT = 60_000  # For one report: about 225 kB of usual text, and at worst about 1.4 s.
PER_TEXT, CHARS_PER_UNIT = 10, 20
# Line ends, then what can open a block or an address, and then the other signs.
SIGNS = dict.fromkeys("\n\r", 3) | dict.fromkeys("-+*>.):", 2) | dict.fromkeys("!&<[\\]_`~|/", 1)
STEP_CHARS = 2_000


def effort(markdown: str) -> int:
    signs = sum(weight * markdown.count(sign) for sign, weight in SIGNS.items())
    return PER_TEXT + signs + len(markdown) // CHARS_PER_UNIT


def affordable(markdown: str, room: int) -> tuple[int, int]:
    """Find how many characters can be read with so much effort, and how much of it is then left.

    They end at a blank line, so that half a table never passes for the whole.
    """
    for start in range(0, len(markdown), STEP_CHARS):
        if room <= 0 or (room := room - effort(markdown[start : start + STEP_CHARS])) < 0:
            return max(0, markdown.rfind("\n\n", 0, start), markdown.rfind("\n\r\n", 0, start)), 0
    return len(markdown), room

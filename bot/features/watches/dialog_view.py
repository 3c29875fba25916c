"""The Watch dialog, and what it says once a watch is saved. No I/O."""

import zlib
from collections.abc import Sequence

from bot.features.watches.choices import EVERY, LATEST, Draft, comparisons_for
from bot.features.watches.rule import Comparison
from bot.features.watches.store import Watch
from bot.features.watches.words import FIRST_LOOK, Words
from bot.recurring import views
from bot.render import forms
from bot.render.blocks import Block, context, modal, mrkdwn, plain, section
from bot.render.home import moment

WATCH = "watch"  # The choice under More, and its dialog.
CHOICE = "watch_choice"  # Any field, when it changes.
QUERY = "watch_query"  # Each option's value is "<report>:<the query's place>".
TITLE = "Watch a figure"
RUNNING = "Running the query for today’s value…"
COMPARISONS = {
    Comparison.BELOW: "Is below",
    Comparison.ABOVE: "Is above",
    Comparison.FALLS_SINCE_LOOK: "Falls by a percentage since the last look",
    Comparison.RISES_SINCE_LOOK: "Rises by a percentage since the last look",
    Comparison.CHANGES_SINCE_LOOK: "Changes by a percentage since the last look",
    Comparison.FALLS_ON_PERIOD: "Falls by a percentage against the previous period",
    Comparison.RISES_ON_PERIOD: "Rises by a percentage against the previous period",
    Comparison.CHANGES_ON_PERIOD: "Changes by a percentage against the previous period",
    Comparison.ANY_ROW: "Any row is returned",
}


def heading(report: int, titles: Sequence[str], chosen: int) -> Block:
    """Name the query, or offer the report's queries."""
    if len(titles) == 1:
        return section(plain(titles[0]))
    labels = {f"{report}:{place}": f"{place + 1}. {title}" for place, title in enumerate(titles)}
    menu = forms.choice(labels, f"{report}:{chosen}") | {"action_id": QUERY}
    return section(mrkdwn("*Query*"), menu) | {"block_id": f"query:{chosen}"}


def saying(top: Block, text: str, state: str) -> Block:
    return modal(TITLE, [top, section(plain(text))]) | {"private_metadata": state}


def dialog(top: Block, draft: Draft, status: Sequence[str], repeat: list[Block], state: str) -> Block:
    now, *remarks = status
    blocks = [
        top,
        *_fields(draft),
        section(plain(now)),
        *(section(plain(remark)) for remark in remarks),
        *repeat,
    ]
    return modal(TITLE, [_live(block) for block in blocks], callback=WATCH, submit="Watch", state=state)


def status(draft: Draft, words: Words, when: str, fixed: str, *, is_announced: bool) -> list[str]:
    """Say today's value and whether the rule holds, and then anything to bear in mind."""
    look = draft.look
    if look is None:
        lines = ["Choose a column and a row to see today’s value."]
    elif look.value is None:
        lines = [f"I cannot watch this as it stands. {words.finding(look)}"]
    elif problem := draft.errors.get("threshold"):
        value = words.figure(look.figures[0], look)
        lines = [f"As of {when}: {value}.\n{problem}"]
    else:
        verdict = f"The rule {'holds' if look.holds else 'does not hold'} now: {words.condition}."
        verdict += " I will post that at the first look." if look.holds and not is_announced else ""
        lines = [f"As of {when}: {words.finding(look)}\n{FIRST_LOOK if look.holds is None else verdict}"]
        lines += [draft.remark, *words.caveats(look)]
    if fixed:
        lines.append(
            f"⚠ This query {fixed}, and that will not move with the calendar. To watch the latest period, "
            "ask again for a rolling one, such as “the last 7 days”, and watch that answer."
        )
    return [line for line in lines if line]


def confirmation(watch: Watch, words: Words, why_in_dm: str | None) -> Block:
    plan = views.describe(watch.cadence, watch.subject.channel, private=watch.private)
    first = f"Next look: *{moment(watch.next_at, watch.cadence.zone)}*." if watch.next_at else "It is paused."
    blocks = [
        section(plain(f"I will post when {words.condition}, and again when that stops.")),
        section(mrkdwn(f"{plan}.\n{first}")),
        *map(section, views.detour(why_in_dm)),
        context(plain("My Home tab shows its last value, with Look now, Pause, Edit and Delete.")),
    ]
    return modal("Watching", blocks)


def row_field(draft: Draft) -> str:
    """Slack keeps a field's choice across updates, so a list with other options needs another id."""
    return f"row:{zlib.crc32(repr(draft.rows).encode())}"


def _fields(draft: Draft) -> list[Block]:
    choices, shape, comparison = draft.choices, draft.shape, draft.rule.comparison
    offered: dict[str, str] = {each.value: COMPARISONS[each] for each in comparisons_for(shape)}
    rule = forms.field("comparison", "Rule", forms.choice(offered, comparison.value))
    if comparison is Comparison.ANY_ROW:
        return [rule]
    columns = {str(place): name for place, name in enumerate(shape.measures)}
    fields = [forms.field("column", "Column", forms.choice(columns, choices.column))]
    if shape.period and comparison.base != "period":
        spans = {LATEST: f"The latest finished {shape.period.grain}", EVERY: "Every row, finished or not"}
        fields.append(forms.field("period", "Period", forms.choice(spans, choices.period)))
    if draft.has_more_rows or choices.find:
        hint = "There are too many rows to list. Type part of a label, and press Enter."
        fields.append(forms.field("find", "Find a row", _line(choices.find), optional=True, hint=hint))
    if draft.rows:
        fields.append(forms.field(row_field(draft), "Row", forms.choice(draft.rows, choices.row)))
    example = "A change of more than this, such as 10%." if comparison.base else "Such as 500, 1.2M or 10%."
    hint = f"{example} Press Enter to see whether the rule holds now."
    return [*fields, rule, forms.field("threshold", "Threshold", _line(choices.threshold), hint=hint)]


def _line(initial: str) -> Block:
    return {"type": "plain_text_input", "max_length": 100} | (
        {"initial_value": initial[:100]} if initial else {}
    )


def _live(block: Block) -> Block:
    """Have a field report each change."""
    if block["type"] != "input":
        return block
    element = block["element"] | {"action_id": f"{CHOICE}:{block['block_id']}"}
    return block | {"element": element, "dispatch_action": True}

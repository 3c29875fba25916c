"""What a verdict says, on a report and in messages. An owner's words are always plain text. No I/O."""

from bot.features.review.trail import report_id_of
from bot.features.review.verdicts import Verdict
from bot.model import Remark, Run
from bot.render.blocks import (
    Block,
    Message,
    actions,
    button,
    context,
    escape,
    hyperlink,
    mrkdwn,
    notice,
    plain,
    section,
)
from bot.render.home import one_line

READ_WORDS = "read_correction"  # Its value is "<run>:<the report that was judged>".
WITHHELD = "The correction’s words cannot be shown here."
ERASED = "The correction’s words have been erased."
IN_A_REPLY = "The correction is in a reply below."
FOLLOWS = "The correction follows."
OF_ANOTHER = "This is about another report with the same SQL."
REPLACES = "It replaces the earlier verdict."
WITHDRAWN = "The earlier correction is withdrawn."
REPLACED = notice("An owner’s verdict stood here. A later one has replaced it.")


def heading(verdict: Verdict) -> str:
    return f"{'Corrected' if verdict.is_correction else 'Verified'} by {verdict.name} on {verdict.date}"


def stamp(verdict: Verdict, run: Run, *, with_words: bool) -> Remark | None:
    """Say what a verdict means for a run. A refresh has new rows, which no earlier verdict verifies."""
    is_own = report_id_of(run) == verdict.report_id
    replaces = verdict.number > 1 and run.created_at < verdict.at  # A later run never showed the earlier one.
    if verdict.is_correction:
        words = (verdict.words or ERASED) if with_words else WITHHELD
        return Remark(heading(verdict), (words, *[OF_ANOTHER] * (not is_own), *[REPLACES] * replaces))
    if is_own:
        return Remark(heading(verdict), (WITHDRAWN if verdict.was_corrected else REPLACES,) * replaces)
    if verdict.was_corrected and replaces:
        return Remark(f"Correction withdrawn by {verdict.name} on {verdict.date}", (OF_ANOTHER,))
    return None


def message(said: Remark, report_url: str, *, question: str = "", offer: Block | None = None) -> Message:
    """Put a stamp in a message of its own. Its notification holds none of the words."""
    about = [context(plain(f"The question: {one_line(question)}"))] if question else []
    blocks = (
        section(mrkdwn(f"*{escape(said.title)}* · {hyperlink('The report', report_url)}")),
        *(section(plain(item)) for item in said.items),
        *about,
        *([actions(offer)] if offer else []),
    )
    return Message(escape(said.title), blocks)


def pointer(verdict: Verdict, run: Run) -> Remark:
    """Tell a thread that its report has a new stamp, since an edit notifies nobody."""
    if verdict.is_correction:
        return Remark(f"{verdict.name} has added a correction to the report")
    if report_id_of(run) != verdict.report_id:
        return Remark(f"{verdict.name} has withdrawn the correction")
    withdrawn = " and withdrawn its correction" if verdict.was_corrected else ""
    return Remark(f"{verdict.name} has verified the report{withdrawn}")


def read_button(run: Run, verdict: Verdict) -> Block:
    return button("Read the correction", READ_WORDS, f"{run.id}:{verdict.report_id}")

from datetime import UTC, datetime

import pytest

from bot.model import MAX_PROMPT_BYTES
from bot.runs.prompt import Background, Part, Quote, date_line, write


@pytest.mark.parametrize(
    ("hour", "zone", "date"),
    [(20, "Asia/Tokyo", "Sunday 2027-01-03"), (3, "America/Los_Angeles", "Friday 2027-01-01")],
)
def test_the_askers_date_is_told_only_when_it_is_not_that_of_utc(hour, zone, date):
    assert date in date_line(datetime(2027, 1, 2, hour, tzinfo=UTC).timestamp(), zone)
    assert date_line(datetime(2027, 1, 2, 12, tzinfo=UTC).timestamp(), zone) == ""


def test_a_question_with_nothing_beside_it_is_sent_as_typed():
    assert write("Revenue?", "", "", Background()) == ("Revenue?", ())


def test_the_note_counts_what_was_quoted_dropped_and_shortened():
    replies = [Quote(Part.REPLY, at, f"{at} " + "x" * 2_000, 1_000) for at in range(1, 9)]
    prompt, notes = write("Why?", "", "", Background([Quote(Part.FIRST, 0, "Alert", 3_000), *replies]))
    assert [line.split()[1] for line in prompt.splitlines() if line.startswith(">")] == ["Alert", *"45678"]
    assert notes == (
        "The agent also read the thread’s first message and 5 replies. "
        "It did not get 3 replies and 5 long messages’ ends.",
    )


def test_nothing_is_added_to_a_question_that_fills_the_prompt():
    question = "あ" * (MAX_PROMPT_BYTES // 3)
    background = Background([Quote(Part.FIRST, 0, "Alert", 3_000)])
    assert write(question, "", "Today is Monday.", background) == (
        question,
        ("The agent did not get the thread’s first message.",),
    )

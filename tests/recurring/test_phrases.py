import pytest

from bot.recurring.phrases import find_all


@pytest.mark.parametrize(
    ("typed", "days", "at"),
    [
        ("every Monday at 9", "Every Monday", "09:00"),
        ("every weekday 8:30am", "Every weekday", "08:30"),
        ("mondays at 9", "Every Monday", "09:00"),
        ("daily", "Every day", None),
        ("each month", "Monthly on the 1st", None),
        ("EVERY  THURS @ 4.15 p.m.", "Every Thursday", "16:15"),
        ("on Fridays at 5", "Every Friday", "17:00"),
        ("every day at 05:00", "Every day", "05:00"),
        ("everyday 0830", "Every day", "08:30"),
        ("at 7am every morning", "Every day", "07:00"),
        ("every evening at 7", "Every day", "19:00"),
        ("every sunday evening", "Every Sunday", "18:00"),
        ("tuesday mornings", "Every Tuesday", "09:00"),
        ("weekly on wed at noon", "Every Wednesday", "12:00"),
        ("once a week", "Every Monday", None),
        ("mon-fri at 12am", "Every weekday", "00:00"),
        ("on the 15th of every month at 18:00", "Monthly on the 15th", "18:00"),
        ("at the end of each month", "Monthly on the last day", None),
        ("monthly on the 2nd", "Monthly on the 2nd", None),
        ("every hour", "Every hour", None),
    ],
)
def test_how_often_is_read_as_people_type_it(typed, days, at):
    [phrase] = find_all(f"send this {typed}")
    assert (phrase.days.label, phrase.at and f"{phrase.at:%H:%M}") == (days, at)
    assert (phrase.before, phrase.after) == ("send this", "")


def test_a_number_of_the_question_is_no_time():
    [phrase] = find_all("the daily 7 day average")
    assert (phrase.at, phrase.after) == (None, "7 day average")


@pytest.mark.parametrize("typed", ["last Monday at 9", "every monitor", "bi-weekly", "each month's total"])
def test_other_words_say_nothing_of_how_often(typed):
    assert not find_all(typed)

import pytest

from bot.features.schedules import dialog_view, sentences


def test_a_long_thread_keeps_its_first_and_latest_questions():
    text = dialog_view.standing_alone(["first", *(f"middle {n} " + "x" * 500 for n in range(20)), "last"])
    assert len(text) <= 3_000
    assert "- first\n" in text
    assert "middle 19" in text
    assert text.startswith("last\n")
    assert dialog_view.standing_alone(["same", "same"]) == "same"


@pytest.mark.parametrize(
    ("typed", "question", "when"),
    [
        ("Send me this every Monday at 9", "", "Every Monday 09:00"),
        ("send me this every weekday 8:30am", "", "Every weekday 08:30"),
        ("thanks! can you send this to me mondays at 9 please?", "", "Every Monday 09:00"),
        ("pls post this here daily", "", "Every day"),
        ("repeat each month at 7am", "", "Monthly on the 1st 07:00"),
        ("run this report each month", "", "Monthly on the 1st"),
        ("Looks good. Send it every Friday at 4pm.", "", "Every Friday 16:00"),
        ("can I get this every monday?", "", "Every Monday"),
        ("I'd like this every morning", "", "Every day 09:00"),
        ("every Monday at 9", "", "Every Monday 09:00"),
        ("every tues, send me this", "", "Every Tuesday"),
        ("schedule this", "", ""),
        ("send me revenue by region every weekday 8:30am", "revenue by region", "Every weekday 08:30"),
        ("send me the daily revenue every Monday at 9", "the daily revenue", "Every Monday 09:00"),
        ("Every Monday at 9, tell me last week's churn", "last week's churn", "Every Monday 09:00"),
        ("send me every Monday at 9 the open tickets", "the open tickets", "Every Monday 09:00"),
        ("post the sales summary here every friday", "the sales summary", "Every Friday"),
        ("What was revenue last week? Send it to me weekly", "What was revenue last week?", "Every Monday"),
        ("list the top 5 stores, and send it daily at 8", "list the top 5 stores", "Every day 08:00"),
    ],
)
def test_a_request_for_a_schedule_is_read(typed, question, when):
    wish = sentences.read(typed, in_thread=True)
    said = [wish.days and wish.days.label, wish.at and f"{wish.at:%H:%M}"]
    assert (wish.question, " ".join(filter(None, said)), wish.is_whole) == (question, when, True)


@pytest.mark.parametrize(
    "typed",
    [
        "send me this every other Monday",
        "send me this hourly",
        "send this quarterly",
        "send me this every Monday and Thursday",
        "send me this daily at 9 EST",
    ],
)
def test_what_the_dialog_cannot_hold_is_pointed_out(typed):
    assert "check when" in sentences.offer(typed, True).words


@pytest.mark.parametrize(
    "typed",
    [
        "how many orders do we get every Monday at 9?",
        "tell me how many orders we get every Monday at 9",
        "Every Monday at 9, how many orders come in?",
        "what about mondays at 9?",
        "mondays at 9?",
        "daily",
        "each month",
        "monthly please",
        "show this monthly",
        "show me this weekly instead",
        "send me this daily for the last 30 days",
        "show me revenue each month",
        "give me daily active users",
        "send me daily revenue for March",
        "send me revenue for each month",
        "send me the orders placed on Mondays",
        "send me the number of orders we get every day",
        "send me every month where revenue fell",
        "repeat customers each month",
        "run rate monthly",
        "share of revenue each month",
        "schedule adherence weekly",
        "do sales dip every Monday?",
        "how many emails do we send every day at 9?",
        "We send it daily. How many people open it?",
        "tell me when this falls below 500",
        "send me this",
    ],
)
def test_a_real_question_is_left_alone(typed):
    assert sentences.read(typed, in_thread=True) is None

"""Reading a reply. The two files of replies were written and labelled by a model that had not seen the code.

The rules were made with `working.jsonl` in view. Do not fit them to `held_out.jsonl`, which measures them.
"""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

from bot.slack.meaning import COMMANDS, Meaning, is_about_the_bot, read


def outcomes(name):
    lines = (Path(__file__).parent / "replies" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return Counter(
        (row["label"], read(row["text"], was_asked=row["asked"])) for row in map(json.loads, lines)
    )


@pytest.mark.parametrize("name", ["working", "held_out"])
def test_few_replies_are_run_wrongly_and_few_questions_are_dropped(name):
    counts = outcomes(name)
    questions = {meant: n for (label, meant), n in counts.items() if label == "question"}
    acted = (Meaning.QUESTION, *COMMANDS)
    run_wrongly = sum(n for (label, meant), n in counts.items() if meant in acted and meant != label)
    dropped = sum(n for meant, n in questions.items() if meant not in (Meaning.QUESTION, Meaning.UNCLEAR))
    assert run_wrongly < 0.02 * counts.total()
    assert dropped < 0.01 * sum(questions.values())
    assert questions[Meaning.QUESTION] > 0.85 * sum(questions.values())  # Calling all unclear must not pass.


@pytest.mark.parametrize("was_asked", [False, True])
@pytest.mark.parametrize("is_addressed", [False, True])
@pytest.mark.parametrize(
    ("meant", "texts"),
    [
        (
            Meaning.COURTESY,
            [
                *("Thanks, that's exactly what I needed", "thanks, this is useful", "never mind", "Thanks!"),
                *("thank you so much 🙏", "_thanks_ <@U1>", "THX :D", "ty &lt;3", "ok thanks", "no thanks"),
                *("That’s perfect", "got it", "makes sense", "looks good", "ありがとう！", ":)", "thnaks"),
                *("thanks, I'll share it with the team", "THANKSSS", "thanks again"),
            ],
        ),
        (
            Meaning.QUESTION,
            [
                *("ok and for everyone", "thanks, now by month", "great?", "?", "本当？", "2024", "Q3", "-1"),
                *(
                    "yes",
                    "Yes please",
                    "ok please",
                    "+10%",
                    "cancel rate by month",
                    "export volumes to Spain",
                ),
                *(
                    "stop including fees",
                    "thanks for that, and in euros?",
                    "retry rate on cards",
                    "is this the full file?",
                    "x" * 1_001,
                ),
            ],
        ),
        (
            Meaning.STOP,
            ["please stop", "cancel that", "Stop!", "stop, please", "oops, cancle", "`stop`", "止めて"],
        ),
        (Meaning.RETRY, ["retry", "Try again please", "can you run it again?"]),
        (Meaning.EXPORT, ["export", "Export.", "can I get this in Excel?"]),
    ],
)
def test_clear_replies_mean_the_same_in_any_thread(meant, texts, was_asked, is_addressed):
    assert {
        text: read(text, was_asked=was_asked, is_addressed=is_addressed) for text in texts
    } == dict.fromkeys(texts, meant)


@pytest.mark.parametrize("text", ["ok", "OK.", "okay :+1:", "sounds good", "yes thanks", "yep, great"])
def test_assent_asks_only_after_a_question(text):
    assert (read(text), read(text, was_asked=True)) == (Meaning.COURTESY, Meaning.QUESTION)


@pytest.mark.parametrize("text", ["👍", ":+1::skin-tone-3:", "+1"])
def test_a_thumb_after_a_question_may_be_a_yes(text):
    assert (read(text), read(text, was_asked=True)) == (Meaning.COURTESY, Meaning.UNCLEAR)


@pytest.mark.parametrize("answer", ["€", "%", "<@U1>", "Rotterdam"])
def test_a_sign_a_mention_or_one_word_answers_the_agents_question(answer):
    assert read(answer, was_asked=True) is Meaning.QUESTION


@pytest.mark.parametrize(
    "text", ["not helpful", "that looks wrong", "Rotterdam", "no good", "no", "no this is not good"]
)
def test_what_may_be_a_wish_is_unclear_unless_it_mentions_the_bot(text):
    assert (read(text), read(text, is_addressed=True)) == (Meaning.UNCLEAR, Meaning.QUESTION)


@pytest.mark.parametrize("text", ["thanks, but that is the wrong team", "great, the March figure is missing"])
def test_thanks_with_a_reservation_is_never_dropped(text):
    assert read(text) is not Meaning.COURTESY


@pytest.mark.parametrize(
    ("text", "is_so"), [("status", True), ("my schedules", True), ("order status", False)]
)
def test_words_about_the_bot_itself(text, is_so):
    assert is_about_the_bot(text) is is_so


def test_any_text_has_a_meaning_and_a_question_mark_is_never_courtesy():
    dice, pieces = (
        random.Random(1),
        ["thanks", "ok", ",", " ", "\n", "<@U1>", ":x:", "é", "１", "ß", "…", "で", "_"],
    )
    for _ in range(2_000):
        text = "".join(dice.choices(pieces, k=dice.randrange(8)))
        assert read(text) in Meaning
        assert read(f"{text}?") is not Meaning.COURTESY, text

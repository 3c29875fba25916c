from bot.features.schedules import views


def test_a_long_thread_keeps_its_first_and_latest_questions():
    text = views.standing_alone(["first", *(f"middle {n} " + "x" * 500 for n in range(20)), "last"])
    assert len(text) <= 3_000
    assert "- first\n" in text
    assert "middle 19" in text
    assert text.startswith("last\n")
    assert views.standing_alone(["same", "same"]) == "same"

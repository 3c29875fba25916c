"""The short soak, and proof that each of its counters can fail."""

import pytest

from benchmarks.soak import Counts, count, soak
from benchmarks.soak_scenes import SCENES, Digest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]


@pytest.fixture(scope="module")
async def soaked(tmp_path_factory):
    return await soak(tmp_path_factory.mktemp("soak"), questions=100, kills=2, patience=60)


def check(result):
    assert result.counts == Counts()
    assert result.notes.pop("follow-ups asked twice") == 0
    result.notes.pop("first questions asked again")
    assert (result.notes["questions"], result.notes["kills"]) == (100, 2)
    assert all(result.notes.values()), "Each kind of fault should have struck."


def test_on_sqlite(soaked):
    check(soaked)


@pytest.mark.postgres
async def test_on_three_replicas(tmp_path, postgres):
    check(await soak(tmp_path, await postgres.database(), questions=100, kills=2, patience=60))


def test_each_counter_can_fail(soaked, monkeypatch):
    thread = next(t for t in soaked.threads if any(q.parts > 1 and q.has_file for q in t.questions))
    question = next(q for q in thread.questions if q.parts > 1 and q.has_file)
    replies = thread.root.replies
    first, second = (next(m for m in replies if f"mark{question.number}part{n}" in m.text) for n in (0, 1))
    file = next(m for m in replies if m.files and f"rows{question.number}x" in m.files[0].title)
    everything = [reply for each in soaked.threads for reply in each.root.children]
    progress = next(m for m in everything if any(c.label == "Stop" for c in m.versions[0].controls))

    def counted(target, name, value):
        with monkeypatch.context() as patch:
            patch.setattr(target, name, value)
            return count(soaked.threads)

    swapped = [{first: second, second: first}.get(m, m) for m in replies]
    for lost in (second, file):
        assert counted(lost, "deleted", True) == Counts(lost=1)
    for extra in ([second], [file]):
        assert counted(thread.root, "children", replies + extra) == Counts(doubled=1)
    with monkeypatch.context() as patch:
        patch.setattr(progress, "deleted", False)
        assert counted(progress.root, "children", progress.root.replies + [progress] * 3).doubled
    assert counted(thread.root, "children", swapped) == Counts(out_of_order=1)
    assert counted(progress, "deleted", False) == Counts(left_spinning=1)
    assert counted(thread.root.session, "status", "processing") == Counts(left_spinning=1)


@pytest.mark.parametrize("kind", SCENES)
def test_each_counter_can_fail_for_each_other_kind_of_run(soaked, monkeypatch, kind):
    [scene] = [each for each in soaked.scenes if type(each) is kind]

    def counted(change, *arguments):
        with monkeypatch.context() as patch:
            getattr(patch, change)(*arguments)
            return count([], [scene])

    for [message] in scene.expected():
        assert counted("setattr", message, "deleted", True) == Counts(lost=1)
        assert counted("setitem", message.channel.log, "again", message) == Counts(doubled=1)
    thread = next(each for each in scene.channel.log.values() if each.session)
    assert counted("setattr", thread.session, "status", "processing") == Counts(left_spinning=1)
    if kind is Digest:
        assert counted("setattr", scene.in_order()[-1], "ts", "0") == Counts(out_of_order=1)

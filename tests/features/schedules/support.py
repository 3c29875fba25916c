from tests.helpers.questions import answered
from tests.helpers.steps import home, schedule
from tests.helpers.waiting import eventually
from tests.helpers.world import run_id, showing


async def scheduled(world, question, *more, in_dm=False, **fields):
    """Give a new person who has one schedule with these questions, and their channel."""
    owner = world.person()
    channel = owner.dm_channel if in_dm else world.channel(owner)
    report = await answered(world, owner, channel)
    await schedule(world, owner, report, question, **fields)
    for each in more:
        await add_question(world, owner, report, each)
    return owner, channel


async def add_question(world, owner, report, question):
    dialog = await world.opens(owner, report, "Schedule")
    await owner.submit({"Question": question, "Add to": field(dialog, "Add to")["options"][1]["value"]})
    return owner.dialogs.pop()


def field(dialog, label):
    return next(control.element for control in dialog.controls if control.label == label)


def prefilled(dialog, label="Question"):
    element = field(dialog, label)
    chosen = element.get("initial_option", {}).get("text", {}).get("text")
    return chosen or element.get("initial_time") or element.get("initial_value")


async def run_now(world, person):
    await home(world, person)
    await world.opens(person, person.home, "Run now")


async def edit(world, person):
    return await world.opens(person, await home(world, person), "Edit")


async def ended(world, person, count=1):
    """Wait until a person's schedules have started this many runs, and all of them are over."""

    def is_over():
        states = world.sql(
            """SELECT state FROM gb_runs WHERE "user" = :id AND kind = 'scheduled'""", id=person.id
        )
        return len(states) >= count and set(states) == {("done",)}

    await eventually(is_over, 40)


async def after_a_long_month(world, expiring):
    """Make every run 32 days old, and wait for a clean-up, which shows by deleting one that is older."""
    age, oldest = "UPDATE gb_runs SET created_at = created_at - :days * 86400", int(run_id(expiring))
    world.sql(age, days=32)
    world.sql(f"{age} WHERE id = :id", days=32, id=oldest)
    await eventually(lambda: not world.sql("SELECT id FROM gb_runs WHERE id = :id", id=oldest), 20)


def digests(person, channel):
    return [message for message in showing(person, channel, "scheduled question") if not message.parent]

from tests.helpers.questions import answered
from tests.helpers.steps import home, schedule
from tests.helpers.waiting import eventually
from tests.helpers.world import showing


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


def digests(person, channel):
    return [message for message in showing(person, channel, "scheduled question") if not message.parent]

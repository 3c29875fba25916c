"""Measure how `default_agent = "auto"` chooses, on a set of labelled questions.

    python -m benchmarks.routing_check benchmarks/routing/working.jsonl

Each line of a set is {"question": ..., "agent": ...}. It exits with 1 if a target is missed.
"""

import argparse
import itertools
import json
import random
import sys
import time
from pathlib import Path

from bot.features.routing.lessons import Lesson, learn
from bot.features.routing.ranking import About, language_of, rank
from bot.settings import toml_file

AGENTS = Path(__file__).parent / "routing" / "agents.toml"
MOST_WRONG, LEAST_UNAIDED = 0.03, 0.70
SEEDS, PEOPLE, RELEARN_EVERY = 5, 30, 10


def read_agents(path):
    tables = toml_file.parse(path.read_text(encoding="utf-8"))["agents"]
    return [
        About(name, table.get("description", ""), tuple(table.get("sample_questions", ())))
        for name, table in tables.items()
    ]


def measure(cases, agents):
    """Give each case with its ranking."""
    names = {agent.name for agent in agents}
    return [(case, rank(case["question"], agents)) for case in cases if case["agent"] in names]


def in_use(cases, agents, *, is_public):
    """Give the results for the later half of the questions, in several random orders.

    A question that got buttons, or went to a wrong agent, is sent to the right one and teaches it. The sets
    have no queries, whose titles and columns would teach more.
    """
    language, results = language_of(agents), []
    for dice in map(random.Random, range(SEEDS)):
        lessons = {agent.name: [] for agent in agents}
        for position, case in enumerate(dice.sample(cases, len(cases))):
            if position % RELEARN_EVERY == 0:
                learned = {name: learn(own, language) for name, own in lessons.items()}
            ranking, person = rank(case["question"], agents, learned=learned), str(dice.randrange(PEOPLE))
            if ranking.clear_choice != case["agent"]:
                lessons[case["agent"]].append(Lesson(person, case["question"], is_public))
            if position >= len(cases) / 2:
                results.append((case, ranking))
    return results


def shares(results):
    """Give the shares that went to a wrong agent, and that needed no button."""
    sent = [(case, ranking) for case, ranking in results if ranking.clear_choice]
    wrong = sum(ranking.clear_choice != case["agent"] for case, ranking in sent)
    return wrong / len(results), len(sent) / len(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--agents", type=Path, default=AGENTS)
    parser.add_argument("--show", action="store_true", help="list the questions that were not sent rightly")
    given = parser.parse_args()
    cases = [json.loads(line) for line in given.set.read_text(encoding="utf-8").splitlines() if line.strip()]
    agents = read_agents(given.agents)

    began = time.process_time()
    results = measure(cases, agents)
    each = (time.process_time() - began) / len(results)
    for case, ranking in results if given.show else ():
        if ranking.clear_choice != case["agent"]:
            best = ", ".join(f"{name} {ranking.scores[name]:.2f}" for name in ranking.names[:3])
            print(
                "WRONG  " if ranking.clear_choice else "buttons", case["question"], f"[{case['agent']}]", best
            )
    wrong, unaided = shares(results)
    offered = [case["agent"] in ranking.names[:3] for case, ranking in results if not ranking.clear_choice]
    print(f"{len(results)} questions, {len(agents)} agents, {each * 1000:.1f} ms each. With nothing learned:")
    print(f"Sent to a wrong agent: {wrong:.1%} (target: under {MOST_WRONG:.0%})")
    print(f"Needed no button: {unaided:.1%} (target: over {LEAST_UNAIDED:.0%})")
    print(f"The right agent was among the three buttons for {sum(offered)} of {len(offered)}")
    in_pairs = [result for pair in itertools.combinations(agents, 2) for result in measure(cases, pair)]
    print("With each pair of agents alone: {:.1%} wrong, {:.1%} with no button".format(*shares(in_pairs)))
    for is_public, where in ((True, "public channels"), (False, "private")):
        later = shares(in_use([case for case, _ in results], agents, is_public=is_public))
        print("In use, later half, asked in {}: {:.1%} wrong, {:.1%} with no button".format(where, *later))
    return int(wrong >= MOST_WRONG or unaided <= LEAST_UNAIDED)


if __name__ == "__main__":
    sys.exit(main())

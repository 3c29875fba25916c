import json
from pathlib import Path

import pytest

from benchmarks import routing_check
from bot.features.routing.lessons import Lesson, learn
from bot.features.routing.ranking import About, rank

DOZEN = routing_check.read_agents(routing_check.AGENTS)
TWO = [
    About("sales", "Orders and revenue by region.", ("How many orders did we take last month?",)),
    About("support", "Tickets and backlog by region.", ("What is the oldest ticket?",)),
]


def test_under_three_in_a_hundred_of_the_working_set_go_to_a_wrong_agent():
    lines = Path(routing_check.AGENTS.parent, "working.jsonl").read_text().splitlines()
    wrong, unaided = routing_check.shares(routing_check.measure(list(map(json.loads, lines)), DOZEN))
    assert wrong < 0.03 and unaided > 0.2


def test_a_sample_question_goes_to_its_agent():
    for agent in DOZEN:
        assert {rank(sample.upper(), DOZEN).clear_choice for sample in agent.samples} == {agent.name}


@pytest.mark.parametrize(
    ("question", "agent"),
    [
        ("ticket backlog last month", "support"),
        ("ORDERS by region?", "sales"),
        ("How many did we have last month?", None),  # Only one agent's sample has these words.
        ("by region", None),
        ("orders and tickets", None),
        ('"(*: AND NOT \0 🙂', None),
        ("", None),
        ("word " * 50_000, None),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_two_agents(question, agent):
    ranking = rank(question, TWO)
    assert ranking.clear_choice == agent and set(ranking.names) == {"sales", "support"}


def test_two_hundred_agents_and_near_copies():
    regional = [About(f"stores-{n}", f"Footfall and takings of branch{n}.") for n in range(188)]
    assert rank("ticket backlog", DOZEN + regional).clear_choice == "support"
    assert rank("footfall at branch77", DOZEN + regional).clear_choice == "stores-77"
    assert rank("footfall and takings", DOZEN + regional).clear_choice is None


def test_agents_that_the_asker_may_not_use_are_not_ranked_and_make_no_word_common():
    hidden = [About(f"hidden-{n}", "Tickets and backlog by region.") for n in range(20)]
    ranking = rank("ticket backlog", TWO, out_of=TWO + hidden)
    assert ranking.names == ["support", "sales"] and ranking.clear_choice == "support"


def test_one_persons_private_words_teach_nothing():
    own = [Lesson("U1", "merger severance", is_public=False)] * 9
    assert learn(own, "english") == {}
    assert set(learn([*own, Lesson("U2", "merger", is_public=False)], "english")) == {"merger"}
    assert learn([*own, Lesson("U1", "merger", is_public=True)], "english") == {"merger": 1}


def test_a_learned_word_chooses_once_it_has_been_used_enough():
    assert rank("EBITDA", DOZEN, learned={"finance": {"ebitda": 1}}).clear_choice is None
    assert rank("EBITDA", DOZEN, learned={"finance": {"ebitda": 3}}).clear_choice == "finance"
    assert (
        rank("EBITDA", DOZEN, learned={"finance": {"ebitda": 3}, "sales": {"ebitda": 3}}).clear_choice is None
    )


def test_a_slip_orders_the_buttons_and_chooses_nothing():
    ranking = rank("tikets", DOZEN)
    assert ranking.names[0] == "support" and ranking.clear_choice is None


@pytest.mark.parametrize(
    ("first", "second", "question", "vague"),
    [
        (
            "Umsatz und Bestellungen der Filialen",
            "Die Rechnungen und Zahlungen von Kunden",
            "Welche Zahlung gehört zu der Rechnung?",
            "Was ist mit der?",
        ),
        (
            "Les ventes et les commandes des magasins",
            "Factures et paiements de nos clients",
            "Quel paiement pour la facture ?",
            "Et les nôtres ?",
        ),
        (
            "Las ventas y los pedidos de las tiendas",
            "Facturas y pagos de nuestros clientes",
            "¿Pago de la factura en marzo?",
            "¿Y las de marzo?",
        ),
        (
            "Продажи и заказы по магазинам",
            "Счета и платежи от клиентов",
            "Какие платежи у клиента?",
            "А по ним?",
        ),
        ("Sprzedaż i zamówienia", "Faktury i płatności", "faktury, płatności", "i co?"),
        ("店舗の売上と注文", "顧客の請求書と支払", "先月の請求書を教えてください", "それはどうですか"),
        ("门店的销售额和订单", "客户的发票和付款", "客户的发票", "怎么样"),
    ],
)
def test_other_languages(first, second, question, vague):
    agents = [About("a", first), About("b", second)]
    assert rank(question, agents).clear_choice == "b"
    assert rank(vague, agents).clear_choice is None

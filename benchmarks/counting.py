"""`geniebot` with a count of its database transactions, reads and DBOS's included, among its metrics."""

from prometheus_client import Counter
from sqlalchemy import Engine, event

from bot.cli import main

if __name__ == "__main__":
    transactions = Counter("bench_transactions", "Transactions that have begun.")
    event.listen(Engine, "begin", lambda _: transactions.inc())
    main()

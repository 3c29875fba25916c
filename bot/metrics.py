"""What the bot counts for Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

RUNS = Counter("geniebot_runs", "Finished runs.", ["agent", "outcome"])
QUEUE_DEPTH = Gauge("geniebot_queue_depth", "Questions that wait for their turn, on all replicas.")
RUNNING = Gauge("geniebot_runs_in_flight", "Runs that this process is working on.")
ADDED_DELAY = Histogram(
    "geniebot_added_delay_seconds",
    "Time from the event to asking the agent, and from its last event to the posted report.",
    ["stage"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)
RATE_LIMIT_WAITS = Counter(
    "geniebot_rate_limit_wait_seconds", "Time spent waiting out rate limits.", ["service", "method"]
)
FALLBACKS = Counter("geniebot_fallbacks", "Times that something was sent in a plainer form.", ["kind"])

"""What the ledger holds."""

from msgspec import Struct
from msgspec.structs import replace

from kimi_tui.core.usage import Bill, Kind, Usage


class Entry(Struct, frozen=True):
    """One request. That of a stored reply has its node's id, so that it is never entered twice."""

    id: str
    time: float
    day: str  # local, as 2026-12-31
    kind: Kind
    session: str
    folder: str
    provider: str
    model: str  # the one asked for; for a search or a fetch, the one that called it
    effort: str = ""
    turn: str = ""
    prompt: int = 0
    completion: int = 0
    cached: int = 0
    written: int = 0
    reasoning: int = 0
    estimated: bool = False
    cost: float | None = None
    saved: float = 0.0
    billed: bool = True  # or may have been; false before it is sent and while it waits to retry
    owner: str = ""  # the process that has it in flight
    hold: float = 0.0  # USD that it keeps from other requests while in flight, its cost included
    # What was known of the tokens beforehand, by which later estimates are corrected.
    counted_input: int = 0
    guessed_input: int = 0
    guessed_output: int = 0

    @property
    def bill(self) -> Bill:
        """A fee adds to the cost, and is not counted as a request to the model."""
        counts = (self.prompt, self.completion, self.cached, self.written, self.reasoning)
        requests = 0 if self.kind in ("search", "fetch") else 1
        return Bill(Usage(*counts, bool(self.estimated)), self.cost, self.saved, requests)

    def costing(self, bill: Bill) -> "Entry":
        used = bill.usage
        counts = {name: getattr(used, name) for name in Usage.__struct_fields__}
        return replace(self, **counts, cost=bill.cost, saved=bill.saved)


class Spent(Struct, frozen=True):
    """USD. `held` is what requests in flight may yet add to the day and the month."""

    day: float = 0.0
    month: float = 0.0
    held: float = 0.0


COLUMNS = Entry.__struct_fields__

_ADD_NEW = """INSERT INTO days VALUES (new.day, new.billed * ifnull(new.cost, 0))
    ON CONFLICT (day) DO UPDATE SET cost = cost + excluded.cost;"""
_REMOVE_OLD = "UPDATE days SET cost = cost - old.billed * ifnull(old.cost, 0) WHERE day = old.day;"

# The triggers keep each day's total, so that a budget is checked without reading any request.
SCHEMA = f"""
CREATE TABLE requests ({", ".join(COLUMNS)}, PRIMARY KEY (id));
CREATE INDEX in_flight ON requests (owner) WHERE owner != '';
CREATE INDEX counted ON requests (model, time) WHERE kind = 'chat' AND NOT estimated;
CREATE TABLE days (day PRIMARY KEY, cost);
CREATE TRIGGER added AFTER INSERT ON requests BEGIN {_ADD_NEW} END;
CREATE TRIGGER changed AFTER UPDATE ON requests BEGIN {_REMOVE_OLD} {_ADD_NEW} END;
CREATE TRIGGER removed AFTER DELETE ON requests BEGIN {_REMOVE_OLD} END;
CREATE TABLE taken (session PRIMARY KEY, size);
"""

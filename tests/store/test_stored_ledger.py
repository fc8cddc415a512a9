"""A data folder with a ledger, as version 0.1 wrote it, and what that version made of it."""

import json
import shutil

import pytest

from tests.support.home import ROOT, run, run_json

STORED = ROOT / "tests" / "fixtures" / "home-ledger-v1"
EXPECTED = json.loads((STORED / "expected.json").read_text("utf-8"))


def test_it_gives_the_same_totals_and_the_same_next_request(server, home):
    shutil.copytree(STORED / "data", home.paths.data, dirs_exist_ok=True)
    assert run_json("usage") == EXPECTED["usage"]
    assert run_json("sessions")[0]["cost"] == pytest.approx(EXPECTED["cost"])
    run("ask", "-c", "next")
    assert json.dumps(server.requests[-1]["messages"]) == json.dumps(EXPECTED["next"]["messages"])
    assert server.requests[-1] == EXPECTED["next"]
    assert sum(row["requests"] for row in run_json("usage")) == EXPECTED["usage"][0]["requests"] + 1

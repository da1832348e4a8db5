"""The checks that span the run, as the master feeds them."""

import json
from argparse import Namespace

from harness.commands.judge import judge
from tests.support.deals import deals, uniform
from tests.support.virtual_run import VirtualRun


def dealing(seed_of):
    """Each engine has its own rooms, and one deal in each batch."""
    by_engine = [deals(seed_of, run=engine) for engine in range(2)]

    def change(now, engine, batch):
        batch.deals = [next(by_engine[engine])]

    return change


def test_fair_deals_of_two_engines_pass_and_are_not_stored(tmp_path):
    run = VirtualRun(tmp_path, engines=2, change=dealing(uniform))
    assert run.play().verdict == "pass"
    assert not (run.folder.path / "history").exists()


def test_engines_that_are_dealt_the_same_seeds_stop_the_run_with_evidence_to_judge_again(tmp_path, capsys):
    seeds = [deal.seed for deal in deals(run=2) for _ in range(2)]
    run = VirtualRun(tmp_path, engines=2, change=dealing(lambda *_: seeds.pop()), fail_fast=True)
    summary = run.play()
    assert (summary.verdict, summary.stopped_early, summary.violations) == ("fail", True, {"fair-deals": 1})
    assert summary.reasons[0].startswith("check fair-deals broke once: seeds repeat")
    assert (
        judge(
            Namespace(
                check=[], paths=[run.folder.path / summary.evidence[0].file], json=True, same_rules=False
            )
        )
        == 1
    )
    again = json.loads(capsys.readouterr().out)
    assert (again["violations"], again["tables"][0]["as_in_the_run"]) == ({"fair-deals": 1}, True)

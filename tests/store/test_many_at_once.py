import asyncio

from reflexion_agent import Reflexion
from reflexion_agent.core import state
from reflexion_agent.store import RunStore
from reflexion_agent.tools import once


def test_runs_that_share_a_file_but_no_object_never_time_out(tmp_path, caplog):
    path, charges = tmp_path / "runs.db", []
    charge = once(charges.append)

    def bill(task, guidance):
        charge(task)
        return "Paid."

    async def bill_all():
        loops = [Reflexion(bill, max_trials=1, store=RunStore(path, busy_seconds=0)) for _ in range(60)]
        return await asyncio.gather(*(loop.arun(f"Bill {number}.") for number, loop in enumerate(loops)))

    assert all(result.success for result in asyncio.run(bill_all()))
    assert (len(charges), RunStore(path).overview().passed, caplog.messages) == (60, 60, [])


def test_storing_a_call_does_not_add_up_the_calls_before_it(tmp_path, monkeypatch):
    add_up, added = state.add_up, []
    monkeypatch.setattr(state, "add_up", lambda spendings: add_up(added.append(each) or each for each in spendings))

    def additions(calls):
        charge = once(abs)
        added.clear()
        loop = Reflexion(lambda *_: sum(map(charge, range(calls))), max_trials=1, store=tmp_path / "runs.db")
        assert len(loop.run("Bill.").effects) == calls
        return len(added)

    assert additions(30) == additions(3)

import hashlib
import pickle

import pytest

from reflexion_agent.experiments.task_files import load_tasks

# Results on a suite can be compared only while its digest stays the same.
DIGESTS = {"writing": "5a6fb038fd3b", "invoices": "b7edb7cb38ae", "tools": "1c562a3f1ddd"}


@pytest.mark.parametrize("name", DIGESTS)
def test_the_suite_is_frozen(name):
    fingerprints = "".join(task.fingerprint() for task in load_tasks(name).tasks)
    assert hashlib.sha256(fingerprints.encode()).hexdigest()[:12] == DIGESTS[name]


@pytest.mark.parametrize("name", DIGESTS)
def test_the_tasks_are_many_different_short_and_portable(name):
    tasks = load_tasks(name).tasks
    assert len({task.id for task in tasks}) == len({task.task for task in tasks}) == len(tasks) >= 80
    assert max(len(task.task) for task in tasks) < 500
    assert pickle.loads(pickle.dumps(tasks)) == tasks

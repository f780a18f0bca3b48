"""What an experiment or a batch runs on, and how much it may use."""

from dataclasses import dataclass
from importlib.util import find_spec

from reflexion_agent.arguments import whole_number
from reflexion_agent.core.budget import Budget
from reflexion_agent.core.errors import MissingExtraError
from reflexion_agent.experiments.plan import check_positive
from reflexion_agent.experiments.workers.jobs import Workers
from reflexion_agent.experiments.workers.pool import RUNS_WORTH_A_PROCESS, Pool


@dataclass(frozen=True)
class Resources:
    """None of these shapes a result, so they may change from one rerun to the next."""

    concurrency: int
    budget: Budget
    requests_per_minute: float | None
    cluster: str | None
    progress: bool

    def __post_init__(self) -> None:
        whole_number("concurrency", self.concurrency, least=1)
        if self.requests_per_minute is not None:
            check_positive("requests_per_minute", self.requests_per_minute)
        if self.cluster is not None and not (isinstance(self.cluster, str) and self.cluster.strip()):
            raise ValueError(f"cluster must be a Dask scheduler's address or 'local', not {self.cluster!r}.")
        if self.cluster and not find_spec("distributed"):
            raise MissingExtraError.of("Running on a cluster", "cluster")

    @property
    def has_many_processes(self) -> bool:
        return self.cluster is not None or self.concurrency > RUNS_WORTH_A_PROCESS

    def concurrency_for(self, slots: int | None) -> int:
        """The embedded model uses every core of its machine, so only runs that share its one engine may overlap."""
        if slots is None or self.cluster not in (None, "local"):
            return self.concurrency
        return 1 if self.cluster else min(self.concurrency, slots)

    def workers(self) -> Workers:
        if self.cluster is None:
            return Pool(self.concurrency)
        from reflexion_agent.experiments.workers.cluster import Cluster

        return Cluster(self.cluster, self.concurrency)

"""A `Campaign`'s Python function on a cluster."""

import contextlib
import shutil
from collections.abc import Mapping
from typing import Any

from metaeval_hydra.campaign.attempts import Attempts, folder_of
from metaeval_hydra.campaign.caller import Caller
from metaeval_hydra.campaign.ledger import Ledger
from metaeval_hydra.core.call import Call
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.simulators.clusters import cluster_at, parse_slurm
from metaeval_hydra.simulators.jobs import Program


def optimise_on_cluster(
    ledger: Ledger,
    functions: Mapping[str, Program],
    budget: float,
    seed: int,
    parallel: int,
    workers: str,
    slurm: Any,
) -> None:
    if ledger.journal.folder is None:
        raise InputError(
            "Calls on a cluster need a folder that its nodes see. Give the Campaign a `storage`."
        )
    cluster = cluster_at(str(workers), dict.fromkeys(functions, parse_slurm(slurm)))
    attempts = Attempts(ledger.journal, functions, cluster)

    def tidy(call: Call) -> None:
        if call.state != "pending":
            attempts.release(call)
            shutil.rmtree(folder_of(attempts.series, call.number), ignore_errors=True)

    with contextlib.closing(cluster):
        cluster.connect()
        for call in attempts.collect():
            tidy(call)
        caller = Caller(ledger, attempts.make, parallel, observer=tidy)
        caller.only_full, attempts.is_stopping = len(functions) == 1, lambda: caller.stop.is_set()
        try:
            caller.optimise(budget, seed)
        finally:
            attempts.leave(cancel=caller.stop.is_set())

"""One call of the true function."""

from dataclasses import dataclass, field
from typing import Any, Literal

from metaeval_hydra.core.task import HIGH

type State = Literal["pending", "done", "failed"]


@dataclass(frozen=True, slots=True)
class Call:
    """It holds what the simulator was given and what it gave, so it outlives any bounds, limits or seed.

    Attributes:
        inputs: the value of each input, by name.
        fidelity: "high", or the name of a cheaper one.
        state: "pending", "done" or "failed".
        outputs: every output, by name.
        error: why it failed.
        number: its place among a campaign's calls, from 1.
        started: seconds since 1970.
        seconds: how long it took.
        runs: the runs of sweeps that asked for it.
        is_free: it came from elsewhere, and does not count towards a budget.
        is_printed: its result is the last line that a command printed.
        owner: the process that is making it, if one of ours is.
    """

    inputs: dict[str, Any]
    fidelity: str = HIGH
    state: State = "pending"
    outputs: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    number: int = 0
    started: float = field(default=0.0, repr=False)
    seconds: float = field(default=0.0, repr=False)
    runs: tuple[str, ...] = field(default=(), repr=False)
    is_free: bool = field(default=False, repr=False)
    is_printed: bool = field(default=False, repr=False)
    owner: str | None = field(default=None, repr=False)

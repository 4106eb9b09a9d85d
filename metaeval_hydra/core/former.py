"""The paths that format 1 wrote into pickles and configs, each with the path of what reads it today.

When a class or a module moves, change its right-hand side. The left-hand sides are in users' stores for good.
"""

import pkgutil
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Self

_PACKAGE = "metaeval_hydra."
_PATHS = {
    # In pickles.
    "surrogates.stored.restore": "restore",
    "problems.benchmarks.rebuild": "problems.benchmarks.rebuild",
    "problems.problem.Problem": "Problem",
    "simulators.direct.Direct": "simulators.direct.Direct",
    # In pickles of a user's subclass of one of our models.
    "surrogates.covariance.*": "core.former.Discarded",
    "surrogates.kernels.*": "core.former.Discarded",
    "surrogates.parts.*": "core.former.Discarded",
    "surrogates.process.*": "core.former.Discarded",
    # In configs, and as the kinds of pickled models.
    "surrogates.Auto": "surrogates.Auto",
    "surrogates.ByColumns": "surrogates.ByColumns",
    "surrogates.CoarseTrend": "surrogates.CoarseTrend",
    "surrogates.DecisionTree": "surrogates.DecisionTree",
    "surrogates.Exact": "surrogates.Exact",
    "surrogates.Kriging": "surrogates.Kriging",
    "surrogates.Linear": "surrogates.Linear",
    "surrogates.Mean": "surrogates.Mean",
    "surrogates.Multiquadric": "surrogates.Multiquadric",
    "surrogates.RandomForest": "surrogates.RandomForest",
    "surrogates.SupportVectors": "surrogates.SupportVectors",
    "surrogates.Surrogate": "surrogates.Surrogate",
    # In configs.
    "optimisers.adaptive.Adaptive": "optimisers.adaptive.Adaptive",
    "optimisers.assisted.Assisted": "optimisers.assisted.Assisted",
    "optimisers.assisted.CoAssisted": "optimisers.assisted.CoAssisted",
    "optimisers.baselines.LinearQuadraticCMA": "optimisers.baselines.LinearQuadraticCMA",
    "optimisers.baselines.PlainCMA": "optimisers.baselines.PlainCMA",
    "optimisers.search.SurrogateSearch": "optimisers.search.SurrogateSearch",
    "problems.benchmarks.bbob": "problems.benchmarks.bbob",
    "problems.benchmarks.fixed": "problems.benchmarks.fixed",
    "problems.benchmarks.scalable": "problems.benchmarks.scalable",
    "samplers.Halton": "problems.samplers.Halton",
    "samplers.Hammersley": "problems.samplers.Hammersley",
    "samplers.LatinHypercube": "problems.samplers.LatinHypercube",
    "samplers.Maximin": "problems.samplers.Maximin",
    "samplers.Normal": "problems.samplers.Normal",
    "samplers.NormalCentered": "problems.samplers.NormalCentered",
    "samplers.Orthogonal": "problems.samplers.Orthogonal",
    "samplers.Sobol": "problems.samplers.Sobol",
    "samplers.Uniform": "problems.samplers.Uniform",
    "samplers.WaldCentered": "problems.samplers.WaldCentered",
    "simulators.simulator.Simulator": "campaign.simulation.Simulation",
    "tuning.tuners.ByAccuracy": "experiments.tuning.tuners.ByAccuracy",
    "tuning.tuners.ByOptimum": "experiments.tuning.tuners.ByOptimum",
}
READERS = frozendict({_PACKAGE + former: _PACKAGE + today for former, today in _PATHS.items()})


class Discarded:
    """Stands for an object that a model derives from its arrays, and builds anew once it is loaded."""

    def __new__(cls, *_: Any) -> Self:
        return super().__new__(cls)

    def __getattr__(self, name: str) -> None:
        """A pickle may ask for one of its methods."""
        if name.startswith("__"):
            raise AttributeError(name)


class VanishedModules:
    """An import finder for the modules above. It comes last, so it is asked only for those that are gone."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        is_former = name.startswith(_PACKAGE) and any(each.startswith(f"{name}.") for each in READERS)
        return ModuleSpec(name, self, is_package=True) if is_former else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """An ordinary module will do."""

    def exec_module(self, module: ModuleType) -> None:
        def reader(name: str) -> Any:
            today = READERS.get(f"{module.__name__}.{name}") or READERS.get(f"{module.__name__}.*")
            if today is None or name.startswith("__"):
                raise AttributeError(name)
            return pkgutil.resolve_name(today)

        vars(module)["__getattr__"] = reader

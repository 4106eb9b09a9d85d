"""One run of a sweep, resolved and identified, as it travels to a worker."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metaeval_hydra.experiments.catalogue import PARTS, Config, flattened
from metaeval_hydra.simulators.usercode import Sources
from metaeval_hydra.tracking.record import ERROR, KEY, NOTE, Record

# Raise it with any change that alters results, so that old runs are neither skipped nor mixed with new.
RESULTS_VERSION = 1

SIZES = ("dims", "n_samples", "budget", "seed")
FILES = ("benchmark.file", "optimiser.warm_start")  # identified by their content, wherever they lie


@dataclass(frozen=True, slots=True)
class Job:
    config: Config  # choices, each part's node, SIZES, and `grows`
    swept: dict[str, Any]
    experiment: str
    sources: Sources  # the user's code
    hashes: dict[str, str]  # of the user's code and data, by param
    time_limit: float | None = None
    max_model_mb: float | None = None

    @property
    def params(self) -> dict[str, Any]:
        """Short resolved values, then the settings of each part under the command line's keys."""
        config = self.config
        params = config["choices"] | {size: config[size] for size in SIZES}
        for part in PARTS:
            for key, value in flattened(config[part], part).items():
                is_ours = key.endswith("._target_") and str(value).startswith("metaeval_hydra.")
                if not is_ours and value is not None and key != "benchmark.changed":
                    params[key] = Path(value).name if key in FILES else value
        return params | self.hashes | {"results_version": RESULTS_VERSION}

    @property
    def key(self) -> str:
        classes = [
            self.config[part].get("estimator", self.config[part]).get("_target_", "") for part in PARTS
        ]
        nulls = sorted(key for key, value in flattened(self.config).items() if value is None)
        identity = [self.params, nulls, [name.rpartition(".")[2] for name in classes], self.config["grows"]]
        return hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()[:24]

    @property
    def name(self) -> str:
        config, names, node = self.config, self.config["choices"], self.config["benchmark"]
        problem = Path(node["file"]).stem if node.get("file") else names["benchmark"].rpartition("/")[2]
        problem += f" f{node['function']}" if "function" in node else ""
        parts = [names["model"], f"{problem} {config['dims']}D", f"{names['sampler']} {config['n_samples']}"]
        parts += [names["optimiser"]] if names["optimiser"] != "cma" else []
        parts += [f"tune {names['tune']}"] if config["tune"] else []
        parts += [
            f"{key.rpartition('.')[2]} {value}"
            for key, value in self.swept.items()
            if "." in key and key != "benchmark.function"
        ]
        return " · ".join([*parts, f"seed {config['seed']}"])

    def record(self) -> Record:
        return Record(self.name, self.params, tags={KEY: self.key})

    def failure(self, message: str, started: float, ended: float) -> Record:
        record = self.record()
        record.status, record.started, record.seconds = "FAILED", started, ended - started
        record.tags |= {ERROR: message, NOTE: message}
        return record

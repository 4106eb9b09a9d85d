"""A model of each output, and one of failures, fitted to the rows that matter for one step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from metaeval_hydra.engine.failures import Failures, fit_failures
from metaeval_hydra.engine.model import Model, fit, refit
from metaeval_hydra.engine.priors import Frame
from metaeval_hydra.engine.samples import Samples

MOST_ROWS = 200  # a fit's time grows as the cube of this
APART = 0.02  # nearer calls than this show a global model nothing but ripples
MOST_REACH = 30  # a local model leaves out calls this many times further than its typical one
WINDOW = 8


@dataclass(frozen=True)
class Models:
    samples: Samples
    outputs: list[Model]
    failures: Failures | None

    @classmethod
    def everywhere(cls, samples: Samples, levels: list[int]) -> Self:
        """`levels` are the cheaper fidelities that guide the models."""
        apart = 0 if samples.is_noisy else APART

        def chosen(rows: np.ndarray) -> np.ndarray:
            return samples.thinned(rows, MOST_ROWS, apart)

        return cls._fitted(
            samples, Frame((0.0,) * len(samples.stretch), tuple(samples.stretch)), levels, chosen
        )

    @classmethod
    def near(cls, samples: Samples, levels: list[int], centre: np.ndarray) -> Self:
        dims = len(centre)
        # Enough for a full quadratic, and a few layers more.
        count = min(
            (dims + 1) * (dims + WINDOW) // 2 * (4 if samples.is_noisy else 1),
            max(MOST_ROWS * 3 // 4, 2 * dims),
        )
        known = np.flatnonzero(samples.done & np.isin(samples.history.fidelity, [0, *levels]))
        distances = np.sort(samples.distances(known, centre))[:count]
        radius = float(np.sqrt(np.mean(distances[: max(len(distances) // 2, dims + 2)] ** 2))) or 1.0

        def chosen(rows: np.ndarray) -> np.ndarray:
            within = int((samples.distances(rows, centre) < MOST_REACH * radius).sum())
            return samples.nearest(rows, centre, min(count, max(within, dims + 2)))

        frame = Frame(tuple(centre), tuple(samples.stretch * np.sqrt(dims) / radius), is_local=True)
        return cls._fitted(samples, frame, levels, chosen)

    @classmethod
    def _fitted(cls, samples: Samples, frame: Frame, levels: list[int], chosen: Callable) -> Self:
        def model(column: int, rows: np.ndarray, guides: tuple[Model, ...] = ()) -> Model:
            is_cheap = not samples.is_full[rows[0]]
            noise = samples.noise[column]
            own = frame._replace(noise="unknown" if noise == "none" and not frame.is_local else noise)
            U, y = samples.U, samples.Y[:, column]
            # Among many calls a few more change little, so the hyperparameters are learnt now and then.
            period = (
                1
                if frame.is_local or guides
                else 2 ** max(0, len(rows).bit_length() - (3 if is_cheap else 4))
            )
            if len(rows) % period == 0 or len(rows) < (16 if is_cheap else 64):
                return fit(own, U[kept := chosen(rows)], y[kept], guides)
            learnt = fit(own, U[kept := chosen(rows[: -(len(rows) % period)])], y[kept])
            return refit(learnt, U[kept := chosen(rows)], y[kept])

        outputs, full = [], samples.full
        for column in range(len(samples.signs)):
            cheap = (rows for level in levels if len(rows := samples.rows(level, column)) > 2)
            outputs.append(model(column, full, tuple(model(column, rows) for rows in cheap)))
        history, failures = samples.history, None
        is_known = ~history.pending & np.isin(history.fidelity, [0, *levels])
        if (history.failed & is_known).any():
            failed, done = (
                chosen(np.flatnonzero(is_known & mask)) for mask in (history.failed, samples.done)
            )
            rows = np.sort(np.append(failed[-MOST_ROWS // 2 :], done))
            failures = fit_failures(frame, samples.U[rows], samples.done[rows])
        return cls(samples, outputs, failures)

    @cached_property
    def metric(self) -> np.ndarray:
        """One in which a step is long if it is long for any output."""
        metrics = [model.metric for model in self.outputs]
        axes, sizes, _ = np.linalg.svd(
            np.hstack([each / np.linalg.norm(each) for each in metrics]), full_matrices=False
        )
        return axes * sizes @ axes.T

    def guided_share(self, point: np.ndarray) -> float:
        """The most of an output's variance at a point that cheaper calls could remove."""
        return max(model.guided_share(point) for model in self.outputs)

    def expecting(self, U: np.ndarray) -> Self:
        return replace(self, outputs=[model.expecting(U) for model in self.outputs])

    def predict(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and standard deviations on the scale of `samples.Y`, with a column for each output."""
        both = np.array([model.unwarped(*model.predict(U)) for model in self.outputs])
        return both[:, 0].T, both[:, 1].T

"""scikit-learn's regression trees, without the checks and dispatch that it repeats for every tree."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state

from metaeval_hydra.core.errors import whole
from metaeval_hydra.surrogates.scaled import Scaled

# Sums of values on this grid are exact, so ties between splits break alike in any units.
GRID = 2.0**-36


class _Trees(Scaled):
    def _grow(self, Z: np.ndarray, t: np.ndarray, count: int, bootstrap: bool, **settings: Any) -> None:
        rng = check_random_state(self.random_state)
        grower = DecisionTreeRegressor(random_state=rng, **settings)
        points, values, n = np.asfortranarray(Z, dtype=np.float32), np.rint(t / GRID) * GRID, len(t)

        def tree() -> Any:
            weights = np.bincount(rng.randint(n, size=n), minlength=n).astype(float) if bootstrap else None
            return grower.fit(points, values, weights, check_input=False).tree_

        self._trees = [tree()]  # this one checks the settings
        with config_context(skip_parameter_validation=True, assume_finite=True):
            self._trees += [tree() for _ in range(count - 1)]

    def _predict(self, Z: np.ndarray) -> np.ndarray:
        points = np.ascontiguousarray(Z, dtype=np.float32)
        return np.array([tree.predict(points)[:, 0] for tree in self._trees]).mean(0)

    def _state(self) -> dict[str, Any]:
        """Nodes in depth-first order: the feature (negative at a leaf), the threshold or the leaf's value,
        and the right child. The left child is the next node. That is 11 bytes for scikit-learn's 72."""
        if not hasattr(self, "_trees"):
            return super()._state()
        trees = self._trees
        sizes = np.array([tree.node_count for tree in trees])
        feature = np.concatenate([tree.feature for tree in trees])
        number = np.concatenate([np.where(t.feature < 0, t.value[:, 0, 0], t.threshold) for t in trees])
        right = np.concatenate([tree.children_right for tree in trees]).clip(0)
        return super()._state() | {
            "sizes": sizes,
            "feature": feature.astype(np.min_scalar_type(-self.n_features_in_ - 2)),
            "number": number,
            "right": right.astype(np.min_scalar_type(sizes.max())),
        }

    def _load(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "sizes" in state:
            edges = np.cumsum(state.pop("sizes"))[:-1]
            columns = [np.split(state.pop(name), edges) for name in ("feature", "number", "right")]
            stump = DecisionTreeRegressor().fit(np.eye(2, state["n_features_in_"]), [0, 1]).tree_
            self._trees = [_tree(stump, *nodes) for nodes in zip(*columns, strict=True)]
        super()._load(state)


def _tree(stump: Any, feature: np.ndarray, number: np.ndarray, right: np.ndarray) -> Any:
    """Built as pickle would build it. The layout differs between releases, so `stump` supplies it."""
    kind, arguments, state = stump.__reduce__()
    count, is_leaf = len(feature), feature < 0
    nodes = np.zeros(count, dtype=state["nodes"].dtype)
    nodes[:] = state["nodes"][0]
    nodes["feature"], nodes["threshold"] = feature, number
    nodes["left_child"] = np.where(is_leaf, -1, np.arange(1, count + 1))
    nodes["right_child"] = np.where(is_leaf, -1, right.astype(np.intp))
    tree = kind(*arguments)
    tree.__setstate__(state | {"node_count": count, "nodes": nodes, "values": number[:, None, None].copy()})
    return tree


class DecisionTree(_Trees):
    def __init__(
        self, max_depth: int | None = None, min_samples_leaf: int = 1, random_state: Any = 0
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _fit(self, Z: np.ndarray, t: np.ndarray) -> None:
        self._grow(Z, t, 1, False, max_depth=self.max_depth, min_samples_leaf=self.min_samples_leaf)


class RandomForest(_Trees):
    def __init__(
        self,
        n_estimators: int = 100,
        max_features: float = 1 / 3,
        min_samples_leaf: int = 1,
        random_state: Any = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _fit(self, Z: np.ndarray, t: np.ndarray) -> None:
        count = whole("n_estimators", self.n_estimators, 1)
        self._grow(Z, t, count, True, max_features=self.max_features, min_samples_leaf=self.min_samples_leaf)

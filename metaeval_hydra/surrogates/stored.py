"""How our models are pickled."""

from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from metaeval_hydra.core.stored import FORMAT, KINDS, restore

_KIND_OF = {path.rpartition(".")[2]: kind for kind, path in KINDS.items()}


class Stored(BaseEstimator):
    """Pickles as its kind, its settings and the plain arrays named in STATE."""

    STATE: ClassVar[tuple[str, ...]] = ()
    DERIVED: ClassVar[tuple[str, ...]] = (
        "_process",
        "_sum",
        "_trees",
    )  # `_load` builds these from the arrays

    def _state(self) -> dict[str, Any]:
        names = ("n_features_in_", "feature_names_in_", *self.STATE)
        return {name: vars(self)[name] for name in names if name in vars(self)}

    def _load(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __reduce_ex__(self, protocol: Any) -> Any:
        kind = _KIND_OF.get(type(self).__name__)
        if kind is None or not type(self).__module__.startswith("metaeval_hydra."):
            return super().__reduce_ex__(protocol)
        return restore, (kind, FORMAT, self.get_params(deep=False), self._state())

    def __getstate__(self) -> dict[str, Any]:
        """Of a user's subclass, which may have attributes of its own."""
        return {name: value for name, value in vars(self).items() if name not in self.DERIVED} | self._state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Format 1 held derived objects too, with bytecode that another Python must not run."""
        self._load(state)

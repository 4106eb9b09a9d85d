"""How our models are pickled. Logged models name `restore` by this path, so it never moves."""

import importlib
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from metaeval_hydra.core.errors import InputError

FORMAT = 1
_PACKAGE = "metaeval_hydra.surrogates"


class Stored(BaseEstimator):
    """Pickles as its class name, its settings and the plain arrays named in STATE."""

    STATE: ClassVar[tuple[str, ...]] = ()

    def _state(self) -> dict[str, Any]:
        names = ("n_features_in_", "feature_names_in_", *self.STATE)
        return {name: vars(self)[name] for name in names if name in vars(self)}

    def _load(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not type(self).__module__.startswith(_PACKAGE):  # a user's subclass
            return super().__reduce_ex__(protocol)
        return restore, (type(self).__name__, FORMAT, self.get_params(deep=False), self._state())


def restore(kind: str, version: int, settings: dict[str, Any], state: dict[str, Any]) -> Stored:
    if version > FORMAT:
        raise InputError(f"This model has format {version}, from a later release. Upgrade metaeval_hydra.")
    model = getattr(importlib.import_module(_PACKAGE), kind)(**settings)
    model._load(state)
    return model

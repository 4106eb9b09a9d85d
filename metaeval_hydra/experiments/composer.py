"""Hydra's own parsing and composition, with short messages for mistakes."""

import re
from pathlib import Path
from typing import Any

import yaml
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from metaeval_hydra.core.errors import InputError, one_of, unknown
from metaeval_hydra.experiments.catalogue import (
    CONF,
    GROUPS,
    PARTS,
    Config,
    flattened,
    options,
    with_paths_of_today,
    with_texts,
)

_FAULTS = HydraException, yaml.YAMLError, OmegaConfBaseException, ValueError


class Composer:
    """Hydra looks among our options before the user's. `own_first` turns that round, for `option` alone."""

    def __init__(self, config_dir: str | Path | None = None, own_first: bool = False) -> None:
        version.setbase("1.3")
        setup_globals()
        self.folders = [] if config_dir is None else [Path(config_dir).resolve()]
        search_path = create_config_search_path(f"file://{CONF}")
        for folder in self.folders:
            if not folder.is_dir():
                raise InputError(
                    f"--config-dir {config_dir} is not a folder. It should hold model/NAME.yaml."
                )
            anchor = SearchPathQuery(provider="main" if own_first else "schema")
            search_path.prepend("command-line", f"file://{folder}", anchor)
        self.loader = ConfigLoaderImpl(search_path)
        self._parser = OverridesParser.create(config_loader=self.loader)
        self._composed: dict[tuple[str, ...], DictConfig] = {}

    def parse(self, argument: str) -> Override:
        try:
            return self._parser.parse_overrides([argument])[0]
        except (OverrideParseException, HydraException) as error:
            raise InputError(
                f"Cannot read '{argument}': {str(error).splitlines()[0]}. Write key=value or key=a,b without spaces."
            ) from None

    def is_group(self, key: str) -> bool:
        return self.loader.repository.group_exists(key)

    def stays_in_its_group(self, group: str, name: str) -> bool:
        """Whether an option's file sets keys below its group's name only."""
        try:
            loaded = self.loader.repository.load_config(f"{group}/{name}")
        except _FAULTS:
            return False  # composing it will name the fault
        return loaded is not None and not loaded.defaults_list and loaded.header.get("package") is None

    def check_option(self, group: str, name: Any) -> None:
        if name is not None or group in PARTS:
            one_of(group, name, options(group, *self.folders))

    def _check_not_hidden(self, group: str, name: str | None) -> None:
        ours = CONF / group / f"{name}.yaml"
        for own in (folder / group / f"{name}.yaml" for folder in self.folders):
            if ours.is_file() and own.is_file() and own.read_bytes() != ours.read_bytes():
                raise InputError(
                    f"{own} has the name of a built-in {group}, which Hydra takes first. Rename it."
                )

    def option(self, group: str, name: str, **values: Any) -> Config:
        """One option with its defaults list. Its interpolations may name `values`."""
        one_of(group, name, options(group, *self.folders))
        chosen = f"+{group}={QuotedString(name, Quote.single).with_quotes()}"
        return interpolated(values | plain(self._loaded(None, [chosen]), {}))[group]

    def _loaded(self, primary: str | None, arguments: list[str]) -> DictConfig:
        try:
            return self.loader.load_configuration(primary, arguments, RunMode.RUN, from_shell=False)
        except _FAULTS as error:
            raise self._explained(error, arguments) from None

    def hydra_config(self, arguments: list[str]) -> DictConfig:
        if tuple(arguments) not in self._composed:
            composed = self._loaded("config", arguments)
            for group in GROUPS:
                self._check_not_hidden(group, composed.hydra.runtime.choices.get(group))
            if len(self._composed) > 100:
                return composed
            self._composed[tuple(arguments)] = composed
        return self._composed[tuple(arguments)]

    def compose(self, arguments: list[str]) -> Config:
        composed = self.hydra_config(arguments)
        return plain(composed, composed.hydra.runtime.choices)

    def _explained(self, error: Exception, arguments: list[str]) -> InputError:
        message = " ".join(str(error).split("Config search path")[0].split())
        for argument in arguments:
            key = argument.partition("=")[0]
            if message.startswith(f"Could not override '{key}'") and not self.is_group(key):
                config = self.compose([each for each in arguments if self.is_group(each.partition("=")[0])])
                head = key.partition(".")[0]
                if head not in PARTS:
                    return unknown(
                        "option", key, [*(name for name in config if name != "choices"), "experiment"]
                    )
                keys = [
                    name
                    for name in flattened(config[head], head)
                    if "_target_" not in name and "search_space" not in name
                ]
                if not keys:
                    return InputError(
                        f"{head}={config['choices'][head]} has no settings, so none called '{key}'."
                    )
                return unknown(f"setting of {head}={config['choices'][head]}:", key, keys)
        return InputError(message)


def plain(composed: DictConfig, choices: Any) -> Config:
    """Without Hydra's own node, with the chosen options' names, and with interpolations as they stand."""
    kept = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    config: Any = OmegaConf.to_container(kept)
    return with_paths_of_today(config) | {"choices": {part: choices.get(part) for part in PARTS}}


def interpolated(config: Config) -> Config:
    if "${" not in repr(config):
        return config
    # Hydra's own resolver answers only inside a job that Hydra has launched.
    plainly = with_texts(config, lambda text: re.sub(r"(?<!\\)\$\{hydra:\s*", "${hydra.", text))
    here = str(Path.cwd()).replace("${", "\\${")
    plainly["hydra"] = {"runtime": {"cwd": here, "output_dir": here, "choices": config["choices"]}}
    try:
        resolved: Any = OmegaConf.to_container(OmegaConf.create(plainly), resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve an interpolation: {str(error).splitlines()[0]}") from None
    del resolved["hydra"]
    return resolved

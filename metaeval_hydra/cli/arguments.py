"""`key=value` arguments whose values are plain text, as file and column names need."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from metaeval_hydra.core.errors import InputError, one_of
lazy from metaeval_hydra.tables import parse_yaml

CONFIG_DIR = ("--config-dir", "-cd")
_QUOTED = r""""[^"]*"|'[^']*'"""


def key_values(arguments: Iterable[str], valid_keys: Sequence[str] | None = None) -> dict[str, str]:
    """With no `valid_keys`, any key is accepted. The first is the one most often left out."""
    found = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals or not key:
            example = f", such as {valid_keys[0]}='{argument}'" if valid_keys else ""
            raise InputError(
                f"'{argument}' has no key. Write key=value{example}, with quotes round a value that has spaces."
            )
        if valid_keys is not None:
            one_of("option", key, valid_keys)
        found[key] = value
    return found


def without_config_dir(arguments: Iterable[str]) -> tuple[list[str], str | None]:
    """The other arguments, and the folder if one is given."""
    others, config_dir, words = [], None, iter(arguments)
    for word in words:
        flag, _, value = word.partition("=")
        if flag in CONFIG_DIR:
            config_dir = value or next(words, "")
            if not config_dir.strip():
                raise InputError(f"{flag} needs a folder, such as: {flag} my_conf")
        else:
            others.append(word)
    return others, config_dir


def wants_help(arguments: list[str], text: str | None) -> bool:
    """Print the text if it was asked for."""
    if wanted := "--help" in arguments or "-h" in arguments:
        print(text)
    return wanted


def table_options(arguments: Iterable[str], valid_keys: Sequence[str]) -> dict[str, Any]:
    """The options of a command that reads a table, as its Python function takes them."""
    options = key_values(arguments, valid_keys)
    if empty := [key for key, text in options.items() if not text.strip()]:
        raise InputError(f"{empty[0]} has no value. Give it one, or leave it out.")
    return {key: _value(key, text) for key, text in options.items()}


def _value(key: str, text: str) -> Any:
    if key in ("inputs", "models", "rules", "target"):
        return _names(text)
    if key in ("bounds", "limits"):
        return _mapping(key, text)
    if key == "maximise":
        return {"true": True, "false": False}.get(text.lower(), _names(text) if text[0] == "[" else text)
    convert: Any = {"n_suggestions": int, "seed": int, "failed_value": float}.get(key, str)
    try:
        return convert(text)
    except ValueError:
        return text  # `recommend` says what it should have been


def _names(text: str) -> list[str]:
    """Spaces are kept, so that a name that holds a comma can be put together again."""
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    pieces = re.findall(rf"(?:^|,)(\s*(?:{_QUOTED})\s*(?=,|$)|(?:`[^`]*`|[^,])*)", inner)
    return [p.strip()[1:-1] if re.fullmatch(_QUOTED, p.strip()) else p for p in pieces if p.strip()]


def _mapping(key: str, text: str) -> Any:
    # YAML wants a space after each colon, which people leave out on a command line.
    spaced = re.sub(
        rf"({_QUOTED}|levels: *\[[^\]]*\])|:",
        lambda match: match[1] or ": ",
        re.sub(r"levels:\[", "levels: [", text),
    )
    try:
        return parse_yaml(spaced)
    except InputError as error:
        example = "{height: [0.1, 0.5]}" if key == "bounds" else "{deflection: {max: 50}}"
        raise InputError(
            f"Cannot read {key}={text[:200]}. {error} Write it as {key}='{example}', "
            'with "double quotes" round a name that holds commas or brackets.'
        ) from None

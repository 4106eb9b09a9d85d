"""`key=value` arguments whose values are plain text, as file and column names need."""

from collections.abc import Iterable

from metaeval_hydra.errors import InputError, one_of

CONFIG_DIR = ("--config-dir", "-cd")


def key_values(arguments: Iterable[str], valid_keys: Iterable[str] | None = None) -> dict[str, str]:
    """With no `valid_keys`, any key is accepted."""
    found = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals or not key:
            raise InputError(
                f"Expected key=value, but got '{argument}'. Put quotes round a value with spaces."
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

"""A user's own source files: found, hashed, and carried along with a run."""

import hashlib
import importlib.util
import site
import sys
from collections.abc import Iterable, Mapping
from modulefinder import ModuleFinder
from pathlib import Path

from metaeval_hydra.core.errors import InputError

type Sources = dict[str, bytes]  # by path below the folder that they are imported from

_INSTALLED = [Path(folder).resolve() for folder in (sys.base_prefix + "/lib", *site.getsitepackages())]
_INSTALLED += [Path(site.getusersitepackages()).resolve(), Path(__file__).resolve().parents[1]]


def module_sources(dotted_names: Iterable[str]) -> Sources:
    """The files behind these names and all that they import from beside them. Installed libraries have none."""
    sources: Sources = {}
    for name in dotted_names:
        top = name.partition(".")[0]
        spec = importlib.util.find_spec(top) if top.isidentifier() else None
        places = list(spec.submodule_search_locations or [str(spec.origin)]) if spec else []
        if not places or not Path(places[0]).exists():
            continue
        home = Path(places[0]).resolve()
        if is_installed(home):
            continue
        for file in sorted(home.rglob("*.py")) if home.is_dir() else [home]:
            sources |= script_sources(file, home.parent)
    return sources


def is_installed(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in _INSTALLED)


def script_sources(script: Path, root: Path) -> Sources:
    """A Python file, and the modules that it imports from `root`, directly or not."""
    finder = ModuleFinder([str(root)])
    try:
        finder.run_script(str(script))
    except SyntaxError as error:
        raise InputError(
            f"{error.filename} has a syntax error on line {error.lineno}: {error.msg}."
        ) from None
    except ImportError, AttributeError:
        pass  # a relative import, or a package without __init__.py: what was found so far still counts
    files = {script, *(Path(file) for m in finder.modules.values() if (file := getattr(m, "__file__", None)))}
    own = Path(__file__).resolve().parents[1]
    kept = (file for file in files if not file.resolve().is_relative_to(own))
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in kept}


def digest(sources: Mapping[str, bytes]) -> str:
    parts = b"".join(name.encode() + hashlib.sha256(sources[name]).digest() for name in sorted(sources))
    return hashlib.sha256(parts).hexdigest()[:16]


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)

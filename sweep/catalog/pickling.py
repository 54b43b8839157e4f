"""Pickling a user's function for the workers, with all of the user's own code that it calls.

Pickle normally sends only a module's name. A worker would then import the file, if it can find it,
and miss whatever a script or notebook has changed in that module since.
"""

import logging
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import Any

log = logging.getLogger(__name__)


def pickle_with_code(function: Callable[..., Any]) -> bytes:
    """Return a pickle of the function, with the code of its module and of the user's others.

    If one of the other modules cannot be pickled, they are all left out, with a warning.
    """
    home = sys.modules.get(getattr(function, "__module__", ""))
    its_module = [home] if home and _is_users(home) else []
    try:
        return _pickle_by_value(function, {*its_module, *_modules_nearby(its_module)})
    except Exception as error:
        content = _pickle_by_value(function, its_module)
        log.warning(
            "A module of yours cannot be sent to the workers (%s). They import its file, and so "
            "will not see any value that has been changed in it since.",
            error,
        )
        return content


def _pickle_by_value(function: Callable[..., Any], modules: Iterable[ModuleType]) -> bytes:
    """Pickle the function, with whatever it uses of these modules in place of their names."""
    import cloudpickle

    with ExitStack() as stack:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(function))


def _is_users(module: ModuleType) -> bool:
    """Say whether a module is a user's source file, and not Python's, a package's or ours."""
    file = str(vars(module).get("__file__"))
    package = module.__name__.partition(".")[0]
    is_library = "-packages" in file or package in ("sweep", *sys.stdlib_module_names)
    return file.endswith(".py") and not is_library


def _modules_nearby(modules: Iterable[ModuleType]) -> list[ModuleType]:
    """Return the user's imported modules in the working folder, the script's or these modules'."""
    folders = [Path.cwd(), Path(sys.path[0]).resolve()]
    folders += [Path(str(module.__file__)).resolve().parent for module in modules]
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType  # Looking into a lazy stand-in for a module would import it.
        and module.__name__ == name  # A module may also be listed under an alias.
        and _is_users(module)
        and any(folder in folders for folder in Path(str(module.__file__)).resolve().parents)
    ]

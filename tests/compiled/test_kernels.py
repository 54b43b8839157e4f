import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sweep

CALLER = """
from sweep.compiled.kernels import kernel
from sweep.trial.called import value

@kernel
def answer():
    return value()
"""
CALLED = "from sweep.compiled.kernels import inlined\n@inlined\ndef value():\n    return {}"


@pytest.fixture
def answer():
    """What a new process gets from a copy of the package, and whether that was from the cache."""
    shutil.copytree(sweep.__path__[0], "sweep", ignore=shutil.ignore_patterns("__pycache__"))
    Path("sweep/trial").mkdir()
    Path("sweep/trial/caller.py").write_text(CALLER)
    code = "from sweep.trial.caller import answer; print(answer(), len(answer.stats.cache_hits))"

    def answer(value):
        Path("sweep/trial/called.py").write_text(CALLED.format(value))
        return subprocess.check_output([sys.executable, "-B", "-c", code], text=True).strip()

    return answer


def test_compiled_code_is_kept_until_a_file_that_it_calls_changes(answer):
    assert [answer(1), answer(1), answer(2)] == ["1 0", "1 1", "2 0"]


def test_it_compiles_with_nowhere_to_keep_the_code(answer, monkeypatch):
    (file := Path("sweep/trial/__pycache__").absolute()).touch()
    for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.setenv(name, str(file))
    assert [answer(1), answer(1)] == ["1 0", "1 0"]

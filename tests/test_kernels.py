import shutil
import subprocess
import sys
from pathlib import Path

import sweep

CALLER = """
from sweep.compiled.kernels import kernel
from sweep.trial.called import value

@kernel
def answer():
    return value()
"""
CALLED = "from sweep.compiled.kernels import inlined\n@inlined\ndef value():\n    return {}"


def test_compiled_code_is_kept_until_a_file_that_it_calls_changes():
    shutil.copytree(sweep.__path__[0], "sweep", ignore=shutil.ignore_patterns("__pycache__"))
    Path("sweep/trial").mkdir()
    Path("sweep/trial/caller.py").write_text(CALLER)
    code = "from sweep.trial.caller import answer; print(answer(), len(answer.stats.cache_hits))"
    for value, expected in ((1, "1 0"), (1, "1 1"), (2, "2 0")):
        Path("sweep/trial/called.py").write_text(CALLED.format(value))
        printed = subprocess.check_output([sys.executable, "-B", "-c", code], text=True)
        assert printed.strip() == expected

"""A batch system of shell scripts. Its jobs wait until it is opened, and then run real workers."""

import os
import signal
from contextlib import suppress
from pathlib import Path

# A job starts in the home folder, as under PBS. It gets two workers at most, to spare the machine.
_SUBMIT = """
if [ -e refusal ]; then cat refusal >&2; exit 1; fi
id=$(($(cat submitted | wc -l) + 1))
cp "$1" $id.asked
sed -E 's/--nworkers [0-9]+/--nworkers 2/' "$1" > $id.sh
job="until [ -e open ]; do sleep 0.1; done; (cd home; bash ../$id.sh); touch $id.ended"
setsid sh -c "$job" > $id.log 2>&1 < /dev/null &
echo $! >> submitted
echo $id
"""
_CANCEL = """
echo $1 >> cancelled
kill -9 -$(sed -n $1p submitted)
"""
_ASK = """
for id; do :; done
echo $id >> questions
if [ -e $id.ended ]; then echo '{}' >&2; exit 1; fi
echo '{}'
"""
_PROGRAMS = {
    "sbatch": _SUBMIT,
    "scancel": _CANCEL,
    "squeue": _ASK.format("slurm_load_jobs error: Invalid job id specified", "PENDING"),
    "qsub": _SUBMIT,
    "qdel": _CANCEL,
    "qstat": _ASK.format("qstat: Unknown Job Id", "job_state = Q"),
}


class MockQueue:
    """The commands of SLURM and PBS, in a folder that a test puts on the PATH."""

    def __init__(self, folder):
        self.folder = Path(folder)
        (self.folder / "home").mkdir(parents=True)
        for name in ("submitted", "cancelled", "questions"):
            (self.folder / name).touch()
        for name, script in _PROGRAMS.items():
            self.program(name, script)

    def program(self, name, script):
        """Make or replace one of the queue's commands."""
        (self.folder / name).write_text(f"#!/bin/sh\ncd '{self.folder}'\n{script}")
        (self.folder / name).chmod(0o755)

    def count(self, what):
        """Count the jobs that were "submitted" or "cancelled", or the "questions" asked."""
        return len((self.folder / what).read_text().split())

    def open(self):
        """Let the jobs start."""
        (self.folder / "open").touch()

    def end_jobs(self):
        """Kill all the jobs, as at a time limit."""
        for group in (self.folder / "submitted").read_text().split():
            with suppress(ProcessLookupError):
                os.killpg(int(group), signal.SIGKILL)

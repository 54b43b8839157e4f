"""Asking a batch system about a job, and cancelling one. dask-jobqueue reports on neither."""

import asyncio
import re
import shlex
import subprocess
from enum import Enum, auto
from typing import NamedTuple

ANSWER_SECONDS = 20


class State(Enum):
    """What a queue says about a job."""

    LIVE = auto()  # It is queued or running, or the queue gave no answer that we understand.
    ENDED = auto()
    UNKNOWN = auto()  # The queue has no such job, as is usual some time after it has ended.


class _Question(NamedTuple):
    """How to ask one kind of queue about a job."""

    command: str  # The job's id is added to this.
    unknown: str | None = None  # A pattern in the answer about a job that the queue does not have.
    ended: str | None = None  # A pattern in the answer about a job that is over.


_QUESTIONS = {
    "slurm": _Question(
        "squeue --noheader --states=all --format=%T --jobs",
        unknown=r"Invalid job id",
        ended=r"COMPLETED|CANCELLED|FAIL|TIMEOUT|OUT_OF_MEMORY|DEADLINE|PREEMPTED",
    ),
    "pbs": _Question(
        "qstat -f", unknown=r"Unknown Job Id", ended=r"Job has finished|job_state = [CF]\b"
    ),
    "sge": _Question("qstat -j", unknown=r"jobs do not exist"),
    "lsf": _Question("bjobs", unknown=r"is not found", ended=r"\s(DONE|EXIT)\s"),
    # HTCondor prints nothing for an unknown job, 3 for a removed one and 4 for a completed one.
    "htcondor": _Question(
        "condor_q -format %d JobStatus", unknown=r"\A\s*\Z", ended=r"\A[34]\s*\Z"
    ),
    "oar": _Question("oarstat -s -j", ended=r": (Terminated|Error)"),
    "moab": _Question(
        "checkjob", unknown=r"invalid job specified", ended=r"State: (Completed|Removed)"
    ),
}


async def state_of(kind: str, job_id: str) -> State:
    """Ask this kind of queue what has become of a job."""
    question = _QUESTIONS.get(kind)  # "local-jobs" has no queue to ask.
    done = await _run(question.command, job_id) if question else None
    if question is None or done is None:
        return State.LIVE
    answer = done.stdout + done.stderr
    if question.ended and re.search(question.ended, answer):
        return State.ENDED
    if question.unknown and re.search(question.unknown, answer):
        return State.UNKNOWN
    return State.LIVE


async def cancel(kind: str, command: str, job_id: str) -> bool:
    """Cancel a job, and say whether it is gone. The command also fails for one that had ended."""
    done = await _run(command, job_id)
    has_worked = done is not None and done.returncode == 0
    return has_worked or await state_of(kind, job_id) is not State.LIVE


async def _run(command: str, job_id: str) -> "subprocess.CompletedProcess[str] | None":
    """Run a command on a job. Return None if the command is missing, or does not end in time."""
    try:
        return await asyncio.to_thread(
            subprocess.run,
            [*shlex.split(command), job_id],
            capture_output=True,
            errors="replace",
            timeout=ANSWER_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None

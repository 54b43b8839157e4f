"""What a store in a folder asks of its file system."""

import errno
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from distributed import Client
from obstore.exceptions import AlreadyExistsError
from stores import assert_same_bits

import sweep
from sweep.store.lease import Lease
from sweep.store.location import Location

SMALL = "networks = 3\nhosts.count = 30\ninference.test = 'analytic'"
IN_THREADS = {"processes": False, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}


class Disk:
    """It follows what would be left after a power failure: only what has been synced."""

    def __init__(self, monkeypatch, top):
        self._top, self._sync, self._replace = top, os.fsync, os.replace
        self._sizes, self._names = {}, {}  # By inode: of files, and of what is in folders.
        self.unsynced_renames, self.lost_under_status = [], []
        monkeypatch.setattr(os, "fsync", self._note_sync)
        monkeypatch.setattr(os, "replace", self._note_rename)

    def _note_sync(self, descriptor):
        seen = os.fstat(descriptor)
        if stat.S_ISDIR(seen.st_mode):
            self._names[seen.st_ino] = {(e.name, e.inode()) for e in os.scandir(descriptor)}
        else:
            self._sizes[seen.st_ino] = seen.st_size
        self._sync(descriptor)

    def _note_rename(self, staged, target):
        if self._top in Path(target).parents and not self._has_content(Path(staged)):
            self.unsynced_renames.append(target)
        if Path(target).parent.name == "status" and Path(target).name != "zarr.json":
            self.lost_under_status.append(self.lost())
        self._replace(staged, target)

    def _has_content(self, file):
        return self._sizes.get(file.stat().st_ino) == file.stat().st_size

    def _has_name(self, path):
        return (path.name, path.stat().st_ino) in self._names.get(path.parent.stat().st_ino, ())

    def lost(self):
        """List the files that would not survive. A lease need not."""
        files = [*self._top.rglob("c.*"), *self._top.rglob("zarr.json"), *self._top.rglob("store")]
        assert len(files) > 30
        return [
            file
            for file in files
            if not self._has_content(file)
            or not all(self._has_name(p) for p in (file, *file.parents) if self._top in p.parents)
        ]


def test_values_reach_the_disk_before_their_status_and_that_before_the_run_ends(
    write, monkeypatch, tmp_path
):
    disk = Disk(monkeypatch, tmp_path)
    # The worker is a thread, so its writes are seen too.
    with Client(set_as_default=False, **IN_THREADS) as client:
        for networks in (2, 3):
            sweep.run(write(SMALL), "new/store.zarr", set={"networks": networks}, client=client)
            assert disk.lost() == []
    assert disk.unsynced_renames == []
    assert disk.lost_under_status == [[]] * 3  # It is made, and then filled in twice.


@pytest.mark.parametrize("number", [errno.EINVAL, errno.EIO])
def test_a_folder_that_cannot_be_synced_is_usable_but_a_failing_disk_is_not(monkeypatch, number):
    def fail_for_folders(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(number, os.strerror(number))

    location = Location.of("store.zarr")
    location.create()
    with Lease(location) as fence:
        monkeypatch.setattr(os, "fsync", fail_for_folders)
        if number == errno.EIO:
            with pytest.raises(OSError, match=os.strerror(number)):
                fence.write({"chunk": b"content"})
        else:
            fence.write({"chunk": b"content"})
            assert location.read("chunk") == b"content"


@pytest.mark.skipif(not shutil.which("strace"), reason="it takes strace to refuse hard links")
def test_a_file_system_without_hard_links_will_do(run):
    run(SMALL, "usual.zarr")
    refusing = ["strace", "-f", "--seccomp-bpf", "-o", os.devnull, "-e", "trace=/^link"]
    refusing += ["-e", "inject=/^link:error=EPERM", sys.executable]
    linking = [*refusing, "-c", "import os; os.link('study.toml', 'link')"]
    assert "PermissionError" in subprocess.run(linking, capture_output=True, text=True).stderr
    script = f"import sweep, distributed\nwith distributed.Client(**{IN_THREADS}) as client:\n"
    script += "    sweep.run('study.toml', 'store.zarr', client=client)"
    subprocess.run([*refusing, "-c", script], check=True)
    assert_same_bits("store.zarr", "usual.zarr")


def test_only_one_of_many_makes_a_file():
    location = Location.of("store.zarr")

    def create(number):
        with suppress(AlreadyExistsError):
            location.create_json("runs/leases/1", number)
            return number

    with ThreadPoolExecutor(16) as pool:
        (winner,) = filter(None, pool.map(create, range(1, 17)))
    assert location.read_json("runs/leases/1") == winner

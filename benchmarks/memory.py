"""Peak memory of `sweep run` on Pinto's base case, all detail stored, at two sizes.

Usage: benchmarks/run memory

It is the largest sum of resident memory over the driver and its two workers, summary included.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def peak_bytes(networks: int) -> tuple[int, int]:
    """Of all processes together, and of the driver alone."""
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        study.write_text(f"networks = {networks}\ntimes = [175]")
        command = [sys.executable, "-m", "sweep", "run", study, "--workers=2"]
        driver = psutil.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        together = alone = 0
        while driver.poll() is None:
            with suppress(psutil.Error):
                # A child that has not yet begun its own program would count the driver twice.
                children = [c for c in driver.children(True) if c.cmdline() != driver.cmdline()]
                sizes = [process.memory_info().rss for process in (driver, *children)]
                together, alone = max(together, sum(sizes)), max(alone, sizes[0])
            time.sleep(0.05)
        if driver.returncode:
            raise RuntimeError(f"{command} failed")
        return together, alone


def main() -> None:
    peak_bytes(1)  # Compiling the solver takes memory too, and only the first run does it.
    peaks = zip(peak_bytes(10_000), peak_bytes(100_000), strict=True)
    for name, (small, large) in zip(("all processes", "driver alone"), peaks, strict=True):
        print(
            f"{name}: {small / 1e6:.0f} MB at 10,000 networks, {large / 1e6:.0f} MB at 100,000, "
            f"{large / small:.2f}×"
        )


if __name__ == "__main__":
    main()

"""Time storing results, and all that reads them, against xarray, Zarr, pandas and SciPy."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from runs import IMPORTS, plain
from scipy import stats
from timing import SEED, Sample, command, python, row, scratch_folder, use_one_core

import sweep
from sweep.catalog.variables import SCORES
from sweep.engine.plan import Plan
from sweep.pipeline.assess import assess
from sweep.pipeline.observe import observe
from sweep.pipeline.simulate import simulate
from sweep.store.location import Location
from sweep.store.results import Destination
from sweep.store.writing import writing
from sweep.study.load import load

NETWORKS = (1000, 10_000)
SIZES = "8 scenarios × 1000; × 10,000"
# What a user would write in place of each command. OPEN comes before each of the others.
OPEN = "import sys, xarray as xr\nds = xr.open_zarr(sys.argv[1], consolidated=False, chunks=None)\n"
STATUS = "print((ds.status == xr.DataArray(range(5), dims='flag')).sum('network').to_series())\n"
SUMMARY = f"""
scores, parts = ds[{list(SCORES)}].load(), ("mean", "std", "count", "median")
table = xr.concat([getattr(scores, part)("network") for part in parts], "part").to_dataframe()
means = ds[["attempts", "tried", "replaced", "tp", "fp", "host_richness"]].mean("network")
print(table, means.to_dataframe())
"""
CLAIMS = """
from scipy import special
f1 = ds.f1.sel(rule="either").squeeze()
gain = f1[1:] - f1[0]
n = gain.count("network")
half = special.stdtrit(n - 1, 0.975) * gain.std("network") / n**0.5
print((gain.mean("network") + half < 0).to_series())
"""


def make(networks):
    """Run a study of eight scenarios, and return the names of its file and its store."""
    file, store = f"{networks}.toml", f"{networks}.zarr"
    Path(file).write_text(
        f"seed = {SEED}\nnetworks = {networks}\ndetail = {networks // 50}\nhosts.count = 40\n"
        f"vary.measurement.noise = {[n / 100 for n in range(8)]}\n"
        "claims.noise-hurts = { minus = { measurement.noise = 0 }, below = 0 }"
    )
    sweep.run(file, store, workers=1, progress=False)
    return file, store


def storing(blocks):
    """Return our way and Zarr's to store one block's results as those of this many blocks.

    Zarr is given our codecs, and one chunk for each block.
    """
    Path("store.toml").write_text(f"networks = {256 * blocks}")
    study, location = load("store.toml"), Location.of("ours.zarr")
    settings = study.scenarios[0].settings
    simulation = simulate(settings, SEED, range(256), study.times)
    results = observe(simulation, settings)
    results |= assess(simulation, results["abundance"], settings, study.estimators[0])[0]
    del results["stability"]

    def ours():
        shutil.rmtree(location.path, ignore_errors=True)
        with writing(location, study) as writer:
            detail = writer.store.detail(0)
            writer.fence.write(detail.declaration())
            for networks in (range(256 * n, 256 * (n + 1)) for n in range(blocks)):
                encoded = Destination(detail, (0,), networks).encode(results, column=0)
                writer.fence.write(encoded.files)
                for piece in encoded.pieces:
                    writer.add(piece)
            writer.flush()

    def theirs():
        shutil.rmtree("theirs.zarr", ignore_errors=True)
        codecs = zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle"), zarr.codecs.Crc32cCodec()
        group = zarr.create_group("theirs.zarr")
        for name, values in results.items():
            shape = (256 * blocks, *values.shape[1:])
            array = group.create_array(
                name, shape=shape, chunks=values.shape, dtype=values.dtype, compressors=codecs
            )
            for n in range(blocks):
                array[256 * n : 256 * (n + 1)] = values

    return ours, theirs


def script(code, store):
    """Return a function that runs one of the scripts above in this process, without printing."""
    return partial(
        exec, OPEN.replace("sys.argv[1]", repr(store)) + code, {"print": lambda *_: None}
    )


def compared(store):
    """Do the tests of `sweep.compare` with SciPy."""
    f1 = xr.open_zarr(store, consolidated=False, chunks=None).f1.squeeze().to_numpy()
    for rule in np.moveaxis(f1, -1, 0):
        stats.ttest_rel(rule[1:], rule[:1], axis=1, nan_policy="omit").confidence_interval()
        stats.ttest_ind(rule[1:], rule[:1], axis=1, equal_var=False).confidence_interval()
        stats.mannwhitneyu(rule[1:], rule[:1], axis=1)
        stats.f_oneway(*rule)
        stats.tukey_hsd(*rule).confidence_interval()


def replaying(hosts):
    """Return our way and a plain script's to simulate and score one network."""
    store = f"replay-{hosts}.zarr"
    Path("replay.toml").write_text(f"seed = {SEED}\nnetworks = 8\nhosts.count = {hosts}")
    sweep.run("replay.toml", store, workers=1, progress=False)
    return partial(sweep.replay, store, network=7), plain(hosts, 10, 1, 1, 1)


def exported(store):
    """Do what `sweep export` does, with xarray and pandas."""
    root = xr.open_zarr(store, consolidated=False, chunks=None)
    for key in root.key.values:
        detail = xr.open_zarr(store, group=f"detail/{key}", consolidated=False, chunks=None)
        for n, table in enumerate(detail.abundance.to_numpy()[:, 0]):
            pd.DataFrame(table).to_csv(f"plain/{key}-{n}.tsv", sep="\t")


def exchange(store):
    """Return our way and the plain one for `export`, and then for `score` of five-edge files."""
    Path("plain").mkdir(exist_ok=True)
    tables, kept = Path(f"{store}-tables"), sweep.open(store).attrs["study"]["detail"]
    export = command("export", store, tables, "--networks", kept)
    export()
    found = Path(f"{store}-networks")
    found.mkdir()
    edges = "source,target,weight\n" + "".join(f"sp{n},sp{n + 3},0.{n + 1}\n" for n in range(5))
    for table in tables.glob("*.tsv"):
        (found / table.with_suffix(".csv").name).write_text(edges)
    labels = map(str, range(100))

    def scored():
        root = xr.open_zarr(store, consolidated=False, chunks=None)
        key = f"detail/{root.key.values[0]}"
        truth = xr.open_zarr(store, group=key, consolidated=False).interaction[0].to_numpy()
        for file in found.iterdir():
            listed = pd.read_csv(file)
            edge = np.zeros((10, 10))
            ends = (listed[end].str.removeprefix("sp").astype(int) for end in ("source", "target"))
            edge[tuple(ends)] = np.sign(listed.weight)
            ((edge * truth > 0) | (edge * truth.T > 0)).sum()

    start = python("import xarray, zarr")
    return (
        (export, Sample(partial(exported, store), 1, start)),
        (
            lambda: command("score", store, "--from", found, "--estimator", next(labels))(),
            Sample(scored, 1, start),
        ),
    )


def main():
    row("Storing", "1024 networks; 10,240", "Zarr", in_a_run=map(storing, (4, 40)))
    made = [make(networks) for networks in NETWORKS]
    stores = [store for _, store in made]

    def reading(feature, ours, name, code):
        row(
            feature,
            SIZES,
            "xarray",
            **{"python": [(partial(ours, s), script(code, s)) for s in stores]} if ours else {},
            command=[(command(name, s), python(OPEN + code, s)) for s in stores],
        )

    row(
        "Resuming a finished study",
        SIZES,
        "xarray",
        in_a_run=[
            (lambda f=f, s=s: Plan(load(f), Location.of(s)).tasks, script(STATUS, s))
            for f, s in made
        ],
        python=[(partial(sweep.run, f, s), script(STATUS, s)) for f, s in made],
        command=[
            (command("run", f, "--store", s), python(OPEN + STATUS + SUMMARY, s)) for f, s in made
        ],
    )
    row("`open`", SIZES, "xarray", python=[(partial(sweep.open, s), script("", s)) for s in stores])
    reading("`sweep status`", None, "status", STATUS)
    reading("`summarize`", lambda s: sweep.summarize(sweep.open(s)).compute(), "summary", SUMMARY)
    reading("`claims`", lambda s: sweep.claims(sweep.open(s)), "claims", CLAIMS)

    def compare(store):
        return sweep.compare(sweep.open(store), baseline="measurement.noise=0").compute()

    row(
        "`compare`",
        SIZES,
        "SciPy",
        python=[(partial(compare, s), partial(compared, s)) for s in stores],
    )
    row("`replay`", "300 hosts; 3000", "SciPy script", python=map(replaying, (300, 3000)))
    for name, contests in zip(
        ("export", "score"), zip(*map(exchange, stores), strict=True), strict=True
    ):
        row(f"`sweep {name}`", "160 files; 1600", "xarray, pandas", command=contests)

    def power(networks):
        """The peer simulates just the numbers of hosts that our search chose."""
        Path("power.toml").write_text(f"seed = {SEED}\nnetworks = {networks}")
        search = command("power", "power.toml", "--sensitivity=0.2", "--workers=1")

        def ours():
            shutil.rmtree("results", ignore_errors=True)
            search()

        ours()
        hosts = int(sweep.open("results/power-power.zarr").hosts_count.sum())
        return ours, plain(300, 10, networks * hosts / 300, 1, 1, start=IMPORTS)

    row("`sweep power`", "100 networks; 1000", "SciPy script", command=map(power, (100, 1000)))


if __name__ == "__main__":
    use_one_core()
    with scratch_folder():
        main()

"""`sweep infer`, and the failures that users of other tools report."""

import json
import threading
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from browser import Tab
from playwright.sync_api import expect
from scipy import special, stats
from studies import MARKUP
from tables import TRUE, edges, survey

import sweep
from sweep.catalog.estimators import ESTIMATORS
from sweep.inference import spread


def test_the_command_says_what_it_read_and_chose_and_writes_each_format(command, browser):
    frame = survey().rename(columns={"t0": "=cmd()", "t2": MARKUP})
    frame.insert(0, "never", 0)
    frame.loc["empty"] = 0
    frame.T.to_csv("t.tsv.gz", sep="\t", index_label="#OTU ID")
    done = command("infer", "t.tsv.gz", "--out", "out/edges.csv", "--json")
    found = json.loads(done.stdout)
    assert [found[key] for key in ("samples", "taxa", "total")] == [81, 31, frame.to_numpy().sum()]
    assert (found["edges"], found["samples_used"], found["taxa_tested"]) == (2, 80, 30)
    for words in (
        "81 samples (s0, s1, ...) and 31 taxa",
        "are counts",
        "adjusted-ranks",
        "at least 10%",
        "empty",
    ):
        assert words in done.stderr
    table = pd.read_csv("out/edges.csv").sort_values("association")
    assert list(table)[:5] == ["source", "target", "association", "p_value", "q_value"]
    assert table[["source", "target"]].to_numpy().tolist() == [[MARKUP, "t3"], ["'=cmd()", "t1"]]
    assert ((table.p_value > 0) & (table.p_value < table.q_value)).all()

    command("infer", "t.tsv.gz", "--out", "net.graphml")
    graph = nx.read_graphml("net.graphml")
    assert (len(graph), graph.is_directed()) == (30, False)
    assert graph.edges[MARKUP, "t3"]["association"] == pytest.approx(table.association.iloc[0])

    command("infer", "t.tsv.gz", "--out", "net.html")
    tab = Tab(browser, Path("net.html").resolve().as_uri())
    tab.context.set_offline(True)
    tab.page.goto(tab.home)
    expect(tab.page.locator("canvas").first).to_be_visible()
    expect(tab.page.locator("table")).to_contain_text(MARKUP)
    assert (len(tab.plotted("Segment")), tab.faults) == (2, [])
    assert (
        "one of the files to read"
        in command("infer", "out/edges.csv", "--out", "out/edges.csv", status=2).stderr
    )


def test_a_directed_edge_goes_from_the_species_that_acts(command):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        rng.uniform(1, 2, (60, 5)) * (rng.random((60, 5)) < 0.7), columns=[*"abcde"]
    )
    frame["a"] = (frame.a > 0) * (5 - 0.8 * frame.d)
    frame.to_csv("t.csv", index_label="sample")
    command(
        "infer", "t.csv", "--estimator", "steady-state", "--option", "rounds=1", "--out", "e.csv"
    )
    assert pd.read_csv("e.csv").iloc[0, :3].tolist() == ["d", "a", pytest.approx(-0.8)]


def test_it_gives_what_a_sweep_does(run):
    results = run("networks = 1").isel(scenario=0, network=0, time=0, estimator=0)
    ours = sweep.infer(results.abundance.to_pandas(), "partial-pearson")
    for name in ("association", "p_value", "edge"):
        np.testing.assert_allclose(ours[name], results[name], rtol=1e-9)
    assert ours.species.values.tolist() == [*range(10)]


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "jaccard"])
def test_each_estimator_repeats_on_any_cores_and_keeps_names_in_place(name):
    frame = survey(taxa=45, samples=60, depth=(9, 0.1), unevenness=0.2)
    frame.insert(1, "constant", 5)
    frame.insert(0, "once", [7] + [0] * 59)
    frame.insert(0, "with it", [3] + [0] * 59)
    options = {"scale": "absolute" if name == "partial-pearson" else None, "min_prevalence": 0}
    options["max_permutations"] = 1000
    one, three = (sweep.infer(frame, name, workers=n, **options) for n in (1, 3))
    assert one.identical(three)
    assert one.species.values.tolist() == list(frame)
    assert one.association.sel(species=["constant", "once", "with it"]).isnull().all()
    assert not one.edge.sel(species=["constant", "once", "with it"]).any()
    assert one.association.sel(species="t1").idxmax() == "t0"
    assert not (one.p_value == 0).any()


def test_the_limit_on_cores_is_kept():
    names = set()

    @sweep.estimator("threads", "1")
    def threads(table):
        names.update(spread.map_parts(lambda _: threading.current_thread().name, range(500), ""))
        return np.eye(table.shape[1])

    sweep.infer(survey(), threads, workers=1)
    assert len(names) == 1


@pytest.mark.parametrize("samples", [4, 6, 11])
@pytest.mark.parametrize("estimator", [None, "spearman", "sparcc"])
def test_too_few_samples_give_no_edges_and_the_reason(samples, estimator):
    result = sweep.infer(survey(samples=samples, linked=False, depth=(9, 0)), estimator)
    assert result.attrs["edges"] == 0
    assert result.attrs["warnings"][0].startswith(f"Too few samples: with {samples}")
    assert "No edges: the smallest p-value" in result.attrs["warnings"][-1]


@pytest.mark.parametrize("form", ["counts", "fractions"])
@pytest.mark.parametrize("depth", [(9, 1), (5.5, 1), (7, 0)])
def test_the_default_holds_its_rate_where_plain_spearman_does_not(form, depth):
    frames = [survey(seed, 120, 40, depth, linked=False, unevenness=1.5) for seed in range(60)]
    frames = [f if form == "counts" else f.div(f.sum(axis=1), axis=0) for f in frames]
    false = sum(sweep.infer(frame).attrs["edges"] > 0 for frame in frames)
    assert stats.binomtest(false, len(frames), 0.05, "greater").pvalue > 0.001
    plain = [sweep.infer(frame, "spearman", test="analytic").attrs for frame in frames[:10]]
    assert sum(one["edges"] > 0 for one in plain) >= 5
    assert any("makes false edges" in warning for warning in plain[0]["warnings"])


@pytest.mark.parametrize("form", ["counts", "fractions"])
@pytest.mark.parametrize(("taxa", "samples"), [(5, 300), (10, 1000), (20, 1000)])
def test_the_default_holds_its_rate_with_few_taxa_and_many_samples(form, taxa, samples):
    rng, false, found = np.random.default_rng(taxa), 0, 0

    def inferred(logs):
        shares = special.softmax(logs, axis=1)
        counts = rng.multinomial(rng.lognormal(10, 0.5, samples).astype(int), shares)
        return edges(sweep.infer(pd.DataFrame(counts if form == "counts" else shares)))

    for _ in range(30):
        logs = rng.normal(rng.normal(size=taxa), rng.uniform(0.7, 1.4, taxa), (samples, taxa))
        false += bool(inferred(logs))
        logs[:, 1] = logs[:, 0] + rng.normal(0, 0.5, samples)
        found += inferred(logs) == {(0, 1): 1}
    assert false <= 4
    assert found >= 22


@pytest.mark.filterwarnings("error")
def test_the_unit_of_the_values_does_not_matter():
    assert edges(sweep.infer(survey() * 2.0**900)).items() >= TRUE.items()


@pytest.mark.parametrize(
    "name",
    [None, "normalised-spearman", "spearman", "kendall", "sparcc", "partial-spearman", "glasso"],
)
def test_pooled_habitats_are_noticed_and_groups_remove_their_edges(name):
    rng = np.random.default_rng(0)
    levels = rng.lognormal(0, 0.5, (160, 24))
    levels[:, 1] = levels[:, 0] * rng.lognormal(0, 0.2, 160)
    levels[:80, 4:14] *= 8
    levels[80:, 14:] *= 8
    counts = rng.multinomial(50_000, levels / levels.sum(axis=1, keepdims=True))
    scale = "counts" if name in (None, "normalised-spearman", "sparcc") else "absolute"
    frame = pd.DataFrame(counts if scale == "counts" else levels).add_prefix("t")
    habitat = pd.Series(["gut"] * 80 + ["skin"] * 80).sample(frac=1, random_state=0)
    pooled, within = (sweep.infer(frame, name, scale=scale, groups=g) for g in (None, habitat))
    assert "two sets, of 80" in " ".join(pooled.attrs["warnings"])
    assert within.attrs["warnings"] == []
    assert edges(within)["t0", "t1"] == 1
    assert len(edges(within)) <= 3
    if name is None:
        assert edges(pooled) == {("t0", "t1"): 1}
    elif name not in ("partial-spearman", "glasso"):
        assert len(edges(pooled)) > 50


@pytest.mark.parametrize("size", [4, 10])
def test_many_small_groups_make_no_edges_of_their_own(size):
    frames = [survey(seed, 400, 30, (6, 1), linked=False, unevenness=1.5) for seed in range(12)]
    people = {name: n // size for n, name in enumerate(frames[0].index)}
    assert sum(sweep.infer(frame, groups=people).attrs["edges"] > 0 for frame in frames) <= 3
    assert TRUE.items() <= edges(sweep.infer(survey(0, 400), groups=people)).items()


def test_shuffling_within_groups_gives_scipys_p_value():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.lognormal(size=(8, 2)) + np.repeat([[0], [9]], 4, axis=0))
    groups = dict(enumerate("aaaabbbb"))
    ours = sweep.infer(frame, "pearson", groups=groups, permutations=100_000)

    def correlations(part):
        test = stats.permutation_test(
            [part[0]],
            lambda x: stats.pearsonr(x, part[1])[0],
            permutation_type="pairings",
            vectorized=False,
        )
        return test.statistic, test.null_distribution

    (one, first), (other, second) = correlations(frame[:4]), correlations(frame[4:])
    assert ours.association[0, 1] == pytest.approx((one + other) / 2)
    expected = (abs(np.add.outer(first, second)) >= abs(one + other) - 1e-12).mean()
    assert ours.p_value[0, 1] == pytest.approx(expected, rel=0.03)


def test_groups_come_from_a_metadata_file(command):
    frame = survey()
    frame.to_csv("t.csv", index_label="sample")
    sites = pd.Series(["a", "b"] * 39 + ["c", "c"], frame.index, name="site")
    sites[::-1].to_csv("m.tsv", sep="\t", index_label="ID")
    done = command("infer", "t.csv", "--metadata", "m.tsv", "--group", "site")
    for words in (
        "within 2 group(s): a (39), b (39)",
        "too few samples are left out: c",
        "Found 2 edge",
    ):
        assert words in done.stdout


def test_several_groups_are_crossed_and_several_files_are_written(command):
    frame = survey()
    frame.to_csv("t.csv", index_label="sample")
    about = {"site": ["gut", "skin"] * 40, "run": [1] * 40 + [2] * 40}
    pd.DataFrame(about, frame.index).to_csv("m.csv", index_label="ID")
    groups = ["--metadata", "m.csv", "--group", "site", "--group", "run"]
    done = command("infer", "t.csv", *groups, "--out", "a.csv", "--out", "b.graphml", "--json")
    expected = dict.fromkeys(["gut / 1", "skin / 1", "gut / 2", "skin / 2"], 20)
    assert json.loads(done.stdout)["groups"] == expected
    assert len(pd.read_csv("a.csv")) == len(nx.read_graphml("b.graphml").edges) == 2


@pytest.mark.parametrize(
    "line", ["infer t.csv --level 0.1 --level=0.2", "run pinto-base --store a --store b"]
)
def test_a_second_value_never_replaces_the_first(command, line):
    assert "is given twice" in command(*line.split(), status=2).stderr


def test_a_measurement_is_no_group_unless_it_is_cut_into_ranges(command):
    frame = survey()
    frame.to_csv("t.csv", index_label="sample")
    numbers = pd.Series(20 + np.arange(80) // 4, frame.index)
    pd.DataFrame({"host_age": numbers, "MouseID": numbers}).to_csv("m.csv", index_label="ID")

    def grouped(by, status=0):
        line = "infer", "t.csv", "--metadata", "m.csv", "--group", by, "--json"
        done = command(*line, status=status)
        return done.stderr if status else json.loads(done.stdout)["groups"]

    assert "20 different numbers" in grouped("host_age", status=2)
    assert grouped("host_age=2") == {"20 to 29": 40, "30 to 39": 40}
    assert grouped("host_age=each") == grouped("MouseID") == {str(n): 4 for n in range(20, 40)}
    with pytest.raises(sweep.InputError, match="looks like a measurement"):
        sweep.infer(frame, groups=numbers.rename("age"))


@pytest.mark.parametrize("name", ["neighbourhood", "glasso", "steady-state"])
def test_totals_are_not_trusted_where_the_scale_is_a_guess(name):
    counts = survey(depth=(11, 0.1))
    shares = counts.div(counts.sum(axis=1), axis=0)
    classified = shares.mul(np.random.default_rng(0).uniform(20, 80, len(shares)), axis=0)
    guessed, told, absolute = (
        sweep.infer(classified, name, scale=scale) for scale in (None, "relative", "absolute")
    )
    assert guessed.association.equals(told.association)
    assert not guessed.association.equals(absolute.association)


@pytest.mark.parametrize("name", ["neighbourhood", "glasso"])
def test_large_groups_vote_for_an_edge(name):
    frame = survey(samples=420)
    groups = pd.Series(["a"] * 265 + ["b"] * 155, frame.index)
    assert TRUE.items() <= edges(sweep.infer(frame, name, groups=groups)).items()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_says_what_error_it_controls(name):
    scale = "absolute" if name == "partial-pearson" else None
    result = sweep.infer(survey(taxa=8), name, scale=scale, level=0.01, max_permutations=1000)
    if result.p_value.isnull().all():
        assert result.attrs["error_control"].startswith(f"None: {name} gives no p-values")
    else:
        assert "The false discovery rate is held at 1%, if " in result.attrs["error_control"]


def test_the_error_follows_the_correction(command):
    def said(estimator=None, **options):
        return sweep.infer(survey(), estimator, **options).attrs["error_control"]

    assert said(correction="bonferroni").startswith("The chance of any false edge is held at 5%")
    assert said(correction="bh-per-species").startswith("None")
    assert said(sweep.estimator("all", "1")(lambda table: np.corrcoef(table.T).round())).startswith(
        "None"
    )
    survey().to_csv("t.csv", index_label="sample")
    assert "Error control: None" in command("infer", "t.csv", "--estimator", "glasso").stdout


def test_rescaled_reads_never_get_a_plain_correlation_unawares():
    frame = survey(linked=False) * np.random.default_rng(0).uniform(0.5, 2, (80, 1))
    assert [sweep.infer(frame).attrs[key] for key in ("estimator", "edges")] == [
        "adjusted-ranks",
        0,
    ]
    assert "--scale" in sweep.infer(frame, "spearman").attrs["warnings"][0]
    assert sweep.infer(frame.iloc[:, :3], scale="absolute").attrs["estimator"] == "spearman"


def test_the_filter_rises_until_samples_are_alike():
    rng = np.random.default_rng(0)
    chances = np.r_[np.full(300, 0.13), np.full(10, 0.8)]
    frame = pd.DataFrame((rng.random((200, 310)) < chances) * rng.integers(1, 99, (200, 310)))
    assert 0.1 < sweep.infer(frame).attrs["min_prevalence"] <= 0.2
    assert sweep.infer(frame).attrs["warnings"][0].startswith("No edges")
    assert (
        sweep.infer(frame, min_prevalence=0.1)
        .attrs["warnings"][0]
        .startswith("Low site similarity")
    )


def test_the_default_finds_true_edges_and_holds_its_rate_beside_them():
    found = [edges(sweep.infer(survey(seed))) for seed in range(100)]
    assert all(TRUE.items() <= one.items() for one in found)
    shares = [1 - len(TRUE) / len(one) for one in found]
    assert np.mean(shares) < 0.05 + 2 * stats.sem(shares)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: np.log(f + 0.5), {}, "of taxon 't.+' in sample 's0' is negative"),
        (
            lambda f: f.div(f.sum(axis=1), axis=0),
            {"estimator": "sparcc"},
            "needs counts, but .* fractions",
        ),
        (lambda f: f + 0.5, {}, "looks like a pseudocount"),
        (lambda f: f / 7, {"scale": "counts"}, "is not whole"),
        (lambda f: f.assign(t5="n.d."), {}, "row 1: 'n.d.' under 't5' for 's0' must be"),
        (lambda f: f.where(f.t5 > 0), {}, "is missing or infinite"),
        (lambda f: f[:2], {}, "must have from 3 to 100,000"),
        (lambda f: f[:20], {"estimator": "partial-spearman"}, "needs more samples than taxa"),
        (lambda f: f, {"levle": 0.1}, "did you mean level"),
        (lambda f: f, {"level": 5}, "level = 5 must be a number"),
        (lambda f: f, {"estimator": "kendall", "test": "analytic"}, "has no analytic test"),
        (lambda f: f, {"groups": {"s0": "a"}}, "groups lacks 79 of the table's 80 samples"),
        (
            lambda f: pd.DataFrame(np.ones((4, 6000)) * np.arange(4)[:, None]),
            {},
            "limits are 5,000",
        ),
    ],
)
def test_what_cannot_be_done_is_named(change, options, message):
    with pytest.raises(sweep.InputError, match=message):
        sweep.infer(change(survey()), **options)

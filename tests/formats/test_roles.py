"""The roles of rows and columns, in tables laid out as the field's programs and people do."""

import io
import json
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import sweep
from sweep.formats.tables.files import read_frame, read_table
from sweep.formats.tables.metadata import groups_in_table, read_groups

LINEAGES = [
    "Bacteria Bacillota Bacilli Lactobacillales Streptococcaceae Lactococcus",
    "Bacteria Bacillota Bacilli Lactobacillales Streptococcaceae Streptococcus",
    "Bacteria Bacillota Clostridia Lachnospirales Lachnospiraceae Blautia",
    "Bacteria Bacillota Clostridia Lachnospirales Lachnospiraceae Dorea",
    "Bacteria Bacteroidota Bacteroidia Bacteroidales Bacteroidaceae Bacteroides",
    "Bacteria Bacteroidota Bacteroidia Bacteroidales Prevotellaceae Prevotella",
    "Bacteria Bacteroidota Bacteroidia Bacteroidales Rikenellaceae Alistipes",
    "Bacteria Fusobacteriota Fusobacteriia Fusobacteriales Leptotrichiaceae Sneathia",
]
RANKS = ["kingdom", "phylum", "class", "order", "family", "genus"]
TAXONOMY = pd.DataFrame([lineage.split() for lineage in LINEAGES], columns=RANKS)
GENERA, PHYLA = list(TAXONOMY.genus), list(TAXONOMY.phylum)
SAMPLES = [f"pond{n:02}" for n in range(1, 13)]
ASVS = [f"ASV{n}" for n in range(1, 9)]
_rng = np.random.default_rng(4)
COUNTS = _rng.negative_binomial(1, 0.01, (12, 8)) * (_rng.random((12, 8)) < 0.85)
BY_TAXON = pd.DataFrame(COUNTS.T, columns=SAMPLES)
BY_SAMPLE = pd.DataFrame(COUNTS, pd.Index(SAMPLES, name="sample_id"), ASVS)
SITES, ACIDITY = ["north", "south"] * 6, _rng.uniform(5, 8, 12).round(1)
SHARED = Path(__file__).parents[3] / "shared/data"


def prefixed(names, separator):
    return separator.join(f"{r[0]}__{name}" for r, name in zip(RANKS, names, strict=False))


QIIME = [prefixed(names, ";") for names in TAXONOMY.to_numpy()]


def read(content, **options):
    Path("table").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(Path("table"), **options)


def tsv(before, counts=BY_TAXON, after=None):
    """Return a table with taxa in rows, and these columns on either side of the samples."""
    parts = [pd.DataFrame(before), counts, pd.DataFrame(after)]
    return pd.concat(parts, axis=1).to_csv(sep="\t", index=False)


def clades():
    """Return the lineage of every taxon at every rank, from the top down, and its counts."""
    paths = sorted({tuple(names[:n]) for names in TAXONOMY.to_numpy() for n in range(1, 7)})
    within = [[tuple(names[: len(p)]) == p for names in TAXONOMY.to_numpy()] for p in paths]
    return paths, pd.DataFrame(np.array(within, int) @ COUNTS.T, columns=SAMPLES)


PATHS, CLADES = clades()


def interleaved(first, second, endings):
    pairs = [
        frame[name].rename(name + ending)
        for name in SAMPLES
        for frame, ending in zip((first, second), endings, strict=True)
    ]
    return pd.concat(pairs, axis=1)


def bar_plot(**metadata):
    return BY_SAMPLE.set_axis(QIIME, axis=1).astype(float).assign(**metadata).rename_axis("index")


def bracken():
    both = interleaved(BY_TAXON, (BY_TAXON / BY_TAXON.sum()).round(5), [".out_num", ".out_frac"])
    return tsv({"name": GENERA, "taxonomy_id": range(800, 808), "taxonomy_lvl": "G"}, both)


def kraken_report():
    top = [("U", 0, "unclassified"), ("R", 1, "root"), ("R1", 131567, "  cellular organisms")]
    rows = [("DPCOFG"[len(p) - 1], 2 + n, "  " * len(p) + p[-1]) for n, p in enumerate(PATHS)]
    every = pd.concat([CLADES[:1] // 9, CLADES[:1], CLADES[:1], CLADES], ignore_index=True)
    own = every.mul([code in "UG" for code, _, _ in top + rows], axis=0)
    before = {"#perc": every.sum(axis=1) / 99, "tot_all": every.sum(axis=1)}
    before["tot_lvl"] = own.sum(axis=1)
    after = pd.DataFrame(top + rows, columns=["lvl_type", "taxid", "name"])
    comments = "#Number of Samples: 12\n" + "".join(f"#{s}\t{s}.kreport\n" for s in SAMPLES * 4)
    return comments + tsv(before, interleaved(every, own, ["_all", "_lvl"]), after)


def tax_summary():
    numbers = {(): "0"}
    for n, path in enumerate(PATHS):
        numbers[path] = f"{numbers[path[:-1]]}.{n + 1}"
    counts = pd.concat([CLADES[:1], CLADES], ignore_index=True)
    before = {"taxlevel": map(len, numbers), "rankID": numbers.values()}
    before |= {"taxon": ["Root", *(path[-1] for path in PATHS)], "daughterlevels": 1}
    return tsv(before | {"total": counts.sum(axis=1)}, counts).replace("\n", "\t\n")


def taxpasta_ranks(**more):
    ranks = [["superkingdom", *RANKS[1:]][len(path) - 1] for path in PATHS]
    before = {"taxonomy_id": range(2, 2 + len(PATHS)), "name": [path[-1] for path in PATHS]}
    header, *rows = tsv(before | {"rank": ranks} | more, CLADES).splitlines()
    return "\n".join([header, *sorted(rows, key=lambda row: row.split("\t")[1])])


def melted():
    long = BY_SAMPLE.rename_axis(index="Sample", columns="OTU").stack().rename("Abundance")
    long = long.reset_index().assign(Site=np.repeat(SITES, 8), pH=np.repeat(ACIDITY, 8))
    return long.assign(Phylum=PHYLA * 12, Genus=GENERA * 12)


def kaiju():
    long = melted().rename(columns={"Sample": "file", "Abundance": "reads", "Genus": "taxon_name"})
    long["percent"] = 100 * long.reads / long.groupby("file").reads.transform("sum")
    long["taxon_id"] = [*range(800, 806), "NA", "NA"] * 12
    return long[["file", "percent", "reads", "taxon_id", "taxon_name"]].to_csv(
        sep="\t", index=False
    )


def shared_file(label, count="numOtus", taxa=8):
    frame = BY_SAMPLE.iloc[:, :taxa].reset_index(names="Group")
    frame.insert(0, "label", label)
    frame.insert(2, count, taxa)
    return frame.to_csv(sep="\t", index=False)


def biom_from_r():
    rows = zip(ASVS, TAXONOMY.to_numpy().tolist(), strict=True)
    columns = zip(SAMPLES, SITES, strict=True)
    document = {"id": {}, "type": ["OTU table"], "matrix_type": ["dense"], "shape": [8, 12]}
    document["rows"] = [{"id": [name], "metadata": lineage} for name, lineage in rows]
    document["columns"] = [{"id": [name], "metadata": [site, "7"]} for name, site in columns]
    return json.dumps(document | {"data": COUNTS.T.tolist()})


def bare_hdf5():
    matrix = sparse.csr_array(COUNTS.T)
    with h5py.File(content := io.BytesIO(), "w") as file:
        file["sample/ids"], file["observation/ids"] = SAMPLES, ASVS
        file["sample/metadata/site"] = SITES
        file["observation/metadata/taxonomy"] = [lineage.split(";") for lineage in QIIME]
        for part in ("data", "indices", "indptr"):
            file[f"observation/matrix/{part}"] = getattr(matrix, part)
    return content.getvalue()


def zipped(*names):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, BY_SAMPLE.to_csv())
    return content.getvalue()


def with_row(label, cells):
    header, body = tsv({"ASV": ASVS}).split("\n", 1)
    return "\n".join([header, "\t".join(map(str, [label, *cells])), body])


# These keep the phylum of each taxon.
WITH_TAXONOMY = {
    "bar plot": lambda: bar_plot(site=SITES, pH=ACIDITY, k=range(12), notes=None).to_csv(),
    "bar plot, mostly metadata": lambda: bar_plot(**{f"q{n}": SITES for n in range(20)}).to_csv(),
    "ampliseq": lambda: tsv(TAXONOMY.assign(confidence=0.9).set_axis(ASVS).reset_index(names="ID")),
    "ranks first": lambda: tsv(TAXONOMY),
    "Emu": lambda: tsv(TAXONOMY.iloc[:, ::-1].assign(clade=None), BY_TAXON.replace(0, "")),
    "numbered ranks": lambda: tsv(
        {"": ASVS}, after=TAXONOMY.set_axis([f"Rank{n}" for n in range(1, 7)], axis=1)
    ),
    "SILVAngs": lambda: tsv({}, after={"": [line.replace(" ", ";") + ";" for line in LINEAGES]}),
    "SILVAngs, short header": lambda: WITH_TAXONOMY["SILVAngs"]().replace("\t\n", "\n"),
    "MGnify": lambda: tsv({"#SampleID": [f"sk__Bacteria;{one}" for one in QIIME]}),
    "mOTUs": lambda: (
        "# motus version 3 | merge\n# call: merge\n"
        + tsv({"#mOTU": [f"ref_mOTU_v3_{n}" for n in range(8)], "consensus_taxonomy": QIIME})
    ),
    "SINTAX": lambda: tsv(
        {"#OTU ID": ASVS}, after={"taxonomy": [f"d:Bacteria(1.0),p:{p}(0.9)" for p in PHYLA]}
    ),
    "Kraken's mpa": lambda: tsv({"#Classification": [prefixed(p, "|") for p in PATHS]}, CLADES),
    "stacked, no prefixes": lambda: tsv({"taxon": ["|".join(path) for path in PATHS]}, CLADES),
    "stacked, last names only": lambda: tsv(
        {"ID": [prefixed(path, "|").split("|")[-1] for path in PATHS]}, CLADES
    ),
    "stacked in columns of ranks": lambda: tsv(
        [dict(zip(RANKS, p, strict=False)) for p in PATHS], CLADES
    ),
    "Kraken's report": kraken_report,
    "mothur's summary": tax_summary,
    "taxpasta with lineages": lambda: taxpasta_ranks(lineage=[";".join(p) for p in PATHS]),
    "psmelt": lambda: melted().to_csv(),
    "BIOM from R": biom_from_r,
    "BIOM with no empty groups": bare_hdf5,
}
WITHOUT = {
    "Bracken": bracken,
    "shares after counts": lambda: tsv(
        {"OTU": ASVS}, after=(100 * BY_TAXON / BY_TAXON.sum()).round(2).add_prefix("% ")
    ),
    "taxpasta with ranks": taxpasta_ranks,
    "statistics by any name": lambda: tsv(
        {"OTU": ASVS},
        after={
            "Mittel": BY_TAXON.mean(axis=1).round(2),
            "s": BY_TAXON.std(axis=1).round(2),
            "Anteil": (100 * BY_TAXON.sum(axis=1) / COUNTS.sum()).round(1),
        },
    ),
    "depth and pH": lambda: BY_SAMPLE.assign(pH=ACIDITY, nonchim=COUNTS.sum(axis=1)).to_csv(),
    "metadata before the names": lambda: (
        BY_SAMPLE.reset_index().assign(diet=SITES)[["diet", "sample_id", *ASVS]].to_csv(index=False)
    ),
    "a row of groups": lambda: with_row("Basin", SITES),
    "a row of days": lambda: with_row("Day", [0, 7, 14] * 4),
    "groups above the names": lambda: "\t".join(["Basin", *SITES]) + "\n" + tsv({"ASV": ASVS}),
    "a footnote": lambda: tsv({"ASV": ASVS}) + "\nAfter filtering.\n",
    "three columns": lambda: melted().query("Abundance > 0").iloc[:, :3].to_csv(index=False),
    "R's melt": lambda: melted().iloc[:, :3].set_axis(["Var1", "Var2", "value"], axis=1).to_csv(),
    "Kaiju": kaiju,
    "phylotypes": lambda: shared_file(1, "numPhylos"),
    "zip": lambda: zipped("tables/a.csv", "__MACOSX/tables/._a.csv"),
    "Parquet": BY_SAMPLE.to_parquet,
    "long, with each sample's depth": lambda: (
        melted().assign(reads=np.repeat(COUNTS.sum(1), 8)).to_csv()
    ),
    "metadata that repeats": lambda: (
        BY_SAMPLE.set_axis(GENERA, axis=1)
        .iloc[:, ::-1]
        .assign(Site=SITES, Species=["eel", "pike", "carp"] * 4, Reads=range(12))
        .to_csv()
    ),
    "long Parquet": lambda: melted().to_parquet(),
}


def assert_has_the_counts(table):
    """Stacked ranks and long tables may give the taxa in another order."""
    assert list(table.samples) == SAMPLES
    assert sorted(table.values.T.tolist()) == sorted(COUNTS.T.tolist())


@pytest.mark.parametrize("layout", WITH_TAXONOMY | WITHOUT)
def test_every_layout_gives_the_same_counts_with_no_warning(layout):
    table = read((WITH_TAXONOMY | WITHOUT)[layout]())
    assert_has_the_counts(table)
    assert table.warnings == []
    if layout in WITH_TAXONOMY:
        order = [table.values.T.tolist().index(counts) for counts in COUNTS.T.tolist()]
        assert [table.taxonomy["phylum"][n] for n in order] == PHYLA


@pytest.mark.parametrize("layout", ["Kraken's report", "mothur's summary", "stacked, no prefixes"])
def test_any_rank_of_a_stack_can_be_asked_for(layout):
    table = read(WITH_TAXONOMY[layout](), rank="Phylum")
    expected = BY_TAXON.groupby(TAXONOMY.phylum).sum()
    assert (table.taxa, table.values.T.tolist()) == (
        [*expected.index],
        expected.to_numpy().tolist(),
    )


def test_reads_classified_no_further_are_not_taken_for_a_stack():
    own = CLADES.copy()
    own[[len(path) < 6 for path in PATHS]] = 3
    assert read(tsv({"#SampleID": [prefixed(p, ";") for p in PATHS]}, own)).values.shape == (
        12,
        len(PATHS),
    )


def test_a_report_may_skip_ranks_and_classify_few_reads_to_species():
    rows = [("D", "Bacteria", COUNTS.sum(axis=1) * 9)]
    for n in range(0, 8, 2):
        one, other = COUNTS[:, n], COUNTS[:, n + 1]
        rows += [("F", f"family {n}", 9 * (one + other)), ("G", f"genus {n}", one)]
        rows += [("S", f"species {n}", one), ("S", f"species {n + 1}", other)]
    codes, names, counts = zip(*rows, strict=True)
    before = {"name": names, "taxid": range(len(rows)), "lvl_type": codes}
    table = read(tsv(before, pd.DataFrame(counts, columns=SAMPLES)))
    assert table.values.tolist() == COUNTS.tolist()
    assert table.taxonomy["genus"][:2] == ["genus 0", ""]


def test_a_stack_whose_ranks_nothing_tells_is_warned_of():
    table = read(tsv({"taxonomy_id": range(len(PATHS))}, CLADES))
    assert "as when ranks are stacked" in table.warnings[0]


def test_a_hosts_species_does_not_make_the_rows_taxa():
    frame = BY_SAMPLE.set_axis([*"abcdefgh"], axis=1).assign(Species="eel", Family="Anguillidae")
    with pytest.raises(sweep.InputError, match="labels do not say"):
        read(frame.to_csv(index_label=""))


def test_humanns_strata_are_left_out_though_they_do_not_add_up():
    names = ["UNMAPPED", "UNINTEGRATED", *(f"PWY-{n}: a route; &beta; form" for n in range(6))]
    strata = [
        f"{name}|{tail}" for tail in ("g__Dorea.s__Dorea_a", "unclassified") for name in names
    ]
    counts = pd.concat([BY_TAXON, BY_TAXON * 0.7, BY_TAXON * 0.6], ignore_index=True)
    table = read(tsv({"# Pathway": names + strata}, counts.add_suffix("_Abundance")))
    assert (table.taxa, table.values.tolist()) == (names, COUNTS.tolist())
    assert "kept as if they were one: UNMAPPED, UNINTEGRATED" in table.notes[-1]
    assert read_table(Path("table"), roles={"UN*": "summary"}).taxa == names[2:]
    pd.Series(SITES, SAMPLES, name="site").to_csv("metadata.csv")
    assert read_groups(Path("metadata.csv"), "site", table.samples) == SITES
    assert read(tsv({"# Pathway": strata[:8]})).taxa == strata[:8]


@pytest.mark.parametrize("repeats_header", [False, True])
def test_a_shared_file_gives_one_label_and_names_the_others(repeats_header):
    second = shared_file("0.03", taxa=5)
    text = shared_file("unique") + (second if repeats_header else second.split("\n", 1)[1])
    assert_has_the_counts(first := read(text))
    assert "labels unique, 0.03. Only unique is read; --sheet" in first.warnings[0]
    assert read(text, sheet="0.03").values.tolist() == COUNTS[:, :5].tolist()


def test_shares_are_found_beside_the_reads_of_many_rare_taxa():
    rng = np.random.default_rng(0)
    reads = pd.DataFrame(rng.poisson(rng.lognormal(-2, 3, (3000, 1)), (3000, 12)), columns=SAMPLES)
    both = interleaved(reads, (reads / reads.sum()).round(5), ["_num", "_frac"])
    table = read(tsv({"taxonomy_id": range(3000)}, both))
    assert (table.samples, table.values.sum()) == (SAMPLES, reads.sum(axis=None))


def test_a_name_may_have_a_line_break_in_it():
    assert read(BY_SAMPLE.rename({"pond01": "pond\n01"}).to_csv()).samples[0] == "pond\n01"


def test_merged_cells_over_replicates_make_names():
    top = "ASV," + ",,,".join(f"Pond {letter}" for letter in "ABCD") + ",,\n"
    table = read(top + BY_TAXON.set_axis(ASVS).set_axis([1, 2, 3] * 4, axis=1).to_csv())
    assert table.samples[2:4] == ["Pond A 3", "Pond B 1"]
    assert table.values.tolist() == COUNTS.tolist()


def test_taxa_with_no_name_or_one_name_are_kept_apart():
    names = [*GENERA[:4], "uncultured", "uncultured", "", ""]
    table = read(tsv({"genus": names, "phylum": [*PHYLA[:7], ""]}))
    assert table.taxa[4:] == ["uncultured (1)", "uncultured (2)", "Bacteroidota", "unassigned"]
    assert table.values.tolist() == COUNTS.tolist()


def test_blanks_are_zeros_only_in_a_table_with_no_zero():
    full = (BY_SAMPLE + 1).astype(object)
    full.iloc[2, 3] = ""
    table = read(full.to_csv())
    assert table.values[2, 3] == 0
    assert "If they were not measured" in table.warnings[0]
    mixed = full.replace("", "NA").replace(1, "")
    for spoiled in (full.replace("", "NA"), full.replace(1, 0), mixed):
        with pytest.raises(sweep.InputError, match=r"line 4: .* under 'ASV4' for 'pond03'"):
            read(spoiled.to_csv())


@pytest.mark.parametrize(
    ("content", "label", "is_data"),
    [
        (lambda: bar_plot(clay=range(12)).to_csv(), "clay", False),
        (lambda: bar_plot(Calories=range(12)).to_csv(), "Calories", False),
        (lambda: bar_plot(other_drugs=range(12)).to_csv(), "other_drugs", False),
        (lambda: bar_plot(Allobacillus=range(12)).to_csv(), "Allobacillus", True),
        (lambda: BY_SAMPLE.assign(clay=ACIDITY).to_csv(), "clay", False),
        (lambda: BY_SAMPLE.assign(clay=range(12)).to_csv(), "clay", True),
        (lambda: tsv({"OTU": ASVS, "cloud": range(8), "taxonomy": QIIME}), "cloud", False),
        (
            lambda: tsv({"OTU": ASVS}, after=(BY_TAXON / 999).iloc[:, :5].add_suffix("f")),
            "pond01f",
            True,
        ),
        (lambda: tsv({"OTU": ASVS}, after={"bp": range(250, 258)}), "bp", True),
        (lambda: tsv({"OTU": ASVS}, after={"Max": COUNTS[0] // 2}), "Max", True),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(content, label, is_data):
    table = read(content())
    other = "metadata" if is_data else "abundance"
    assert (label in [*table.samples, *table.taxa]) == is_data
    assert table.warnings[0].endswith(f"add --role {label}={other}.")
    settled = read(content(), roles={label: other})
    assert (label in [*settled.samples, *settled.taxa]) != is_data
    assert not any(f"{label}=" in warning for warning in settled.warnings)


@pytest.mark.parametrize("through_parquet", [False, True])
def test_the_levels_of_an_index_are_never_abundances(through_parquet):
    index = pd.MultiIndex.from_product([[3, 5, 8], range(4)], names=["flask", "transfer"])
    frame = BY_SAMPLE.set_axis(GENERA, axis=1).set_axis(index)
    table = read(frame.to_parquet()) if through_parquet else read_frame(frame)
    assert (table.taxa, table.values.tolist(), table.warnings) == (GENERA, COUNTS.tolist(), [])
    assert table.samples[:2] == ["(3, 0)", "(3, 1)"]
    assert table.metadata["transfer"] == ["0", "1", "2", "3"] * 3


def test_a_level_that_tells_the_rows_apart_names_them():
    frame = BY_SAMPLE.assign(flask=[1, 2] * 6).set_index("flask", append=True).swaplevel()
    assert_has_the_counts(read_frame(frame))
    by_taxon = BY_TAXON.set_axis(pd.MultiIndex.from_frame(TAXONOMY[["phylum", "genus"]]))
    assert_has_the_counts(table := read_frame(by_taxon))
    assert (table.taxa, table.taxonomy["phylum"]) == (GENERA, PHYLA)


@pytest.mark.parametrize(
    ("name", "cells"), [("unassigned", [0] * 12), ("", [0, 4, 9] * 4), ("Rothia", [0] * 12)]
)
def test_zeros_of_unassigned_or_unseen_taxa_do_not_stop_blanks_being_zeros(name, cells):
    text = tsv({"genus": GENERA}, BY_TAXON.replace(0, "")) + "\t".join(map(str, [name, *cells]))
    assert read(text).values.T.tolist() == [*COUNTS.T.tolist(), cells]


def test_blanks_that_are_refused_for_a_zero_say_where_it_is():
    frame = (BY_SAMPLE + 1.0).reset_index()
    frame.loc[2, "ASV4"], frame.loc[6, "ASV2"] = np.nan, 0
    cause = r"has a 0 elsewhere \({}, under 'ASV2'\); write 0 in each"
    with pytest.raises(sweep.InputError, match=cause.format("line 8")):
        read(frame.to_csv(index=False))
    with pytest.raises(sweep.InputError, match=cause.format("row 7")):
        read_frame(frame)


STRAINS = ["AK", "BL", "CD", "DF", "EC", "FN", "GV", "HP"]


@pytest.mark.parametrize("place", range(8))
@pytest.mark.parametrize("label", ["PH", "Host"])
def test_a_taxon_that_only_sounds_like_metadata_is_kept(label, place):
    taxa = [*STRAINS[:place], label, *STRAINS[place + 1 :]]
    table = read(BY_SAMPLE.set_axis(taxa, axis=1).to_csv())
    assert table.taxa == taxa
    assert table.warnings[0].endswith(f"add --role {label}=metadata.")


def test_samples_that_only_sound_like_taxonomy_are_kept():
    samples = ["Rank1", "Level2", *SAMPLES[2:11], "GC"]
    table = read(tsv({"OTU": ASVS, "length": range(250, 258)}, BY_TAXON.set_axis(samples, axis=1)))
    assert table.samples == samples
    assert "Rank1, Level2, GC is read as a sample" in table.warnings[0]


@pytest.mark.parametrize("roles", [{}, {"pH": "metadata"}])
def test_numbers_that_are_set_aside_do_not_cut_off_their_neighbours(roles):
    frame = BY_SAMPLE.set_axis(STRAINS, axis=1)
    frame.insert(2, "pH", ACIDITY)
    table = read(frame.to_csv(), roles=roles)
    assert (table.taxa, [*table.metadata]) == (STRAINS, ["pH"])


def test_metadata_beside_freely_named_taxa_stays_metadata():
    described = {"day": [0, 7, 28] * 4, "treatment": [0, 1] * 6, "age": range(30, 42)}
    table = read(BY_SAMPLE.set_axis(STRAINS, axis=1).assign(**described).to_csv())
    assert (table.taxa, table.warnings) == (STRAINS, [])


def test_a_label_that_stands_out_is_set_aside_with_a_warning_if_its_values_are_like_counts():
    table = read(BY_SAMPLE.assign(Host=COUNTS[::-1, 0]).to_csv())
    assert table.taxa == ASVS
    assert table.warnings[0].endswith("add --role Host=abundance.")


def test_plain_names_of_taxa_stay_beside_lineages():
    taxa = ["Mitochondria", *QIIME[1:6], "Chloroplast", "Malassezia restricta"]
    assert read(tsv({"taxon": taxa})).taxa == taxa
    assert read(BY_SAMPLE.set_axis(taxa, axis=1).to_csv()).taxa == taxa


def test_whole_numbers_beside_latin_names_are_warned_of():
    genera = BY_SAMPLE.set_axis([*GENERA[:7], "Dialister"], axis=1)
    assert read(genera.to_csv()).warnings == []
    before = pd.DataFrame({"il6": COUNTS[::-1, 0], "Relapse": [0, 1] * 6}, genera.index)
    (warning,) = read(before.join(genera).to_csv()).warnings
    assert "il6, Relapse is read as a taxon" in warning
    assert warning.endswith("add --role il6=metadata.")
    table = read(genera.assign(arm=[0, 1] * 6).to_csv())
    assert table.taxa == list(genera.columns)
    assert table.warnings[0].endswith("add --role arm=abundance.")


def test_phyla_or_latin_names_beside_metadata_tell_which_way_a_table_lies():
    phyla = ["Bacillota", "Firmicutes", "Chloroflexi", "Cyanobacteria", "Ascomycota"]
    frame = BY_SAMPLE.iloc[:, :5].rename_axis("index")
    assert read(frame.set_axis(phyla, axis=1).to_csv()).taxa == phyla
    assert read(frame.set_axis(phyla, axis=1).T.to_csv()).taxa == phyla
    genera = ["Blautia", "Dorea", "Prevotella", "Rothia", "Sneathia"]
    assert read(frame.set_axis(genera, axis=1).assign(site=SITES).to_csv()).taxa == genera


def test_odd_samples_and_taxa_stay_data():
    controls = ["Mock", *SAMPLES[1:10], "blank", "NC"]
    assert read(tsv({"OTU": ASVS}, BY_TAXON.set_axis(controls, axis=1))).samples == controls
    taxa = ["Unassigned;__", *QIIME[1:6], "Eukaryota", "Other"]
    table = read(BY_SAMPLE.set_axis(taxa, axis=1).assign(site=SITES).to_csv())
    assert (table.taxa, table.warnings) == (taxa, [])
    paired = [f"mouse{n}_{site}" for n in range(6) for site in ("gut", "skin")]
    assert read(tsv({"OTU": ASVS}, BY_TAXON.set_axis(paired, axis=1))).samples == paired
    ramp = pd.DataFrame(np.arange(200).reshape(20, 10)).add_prefix("s").rename("OTU{}".format)
    assert read(ramp.to_csv()).values.shape == (10, 20)


@pytest.mark.parametrize("cell", ["n.d.", "1 234", "<5", "12%"])
def test_a_taxon_of_spoiled_numbers_is_refused_and_not_taken_for_metadata(cell):
    frame = BY_SAMPLE.set_axis(GENERA, axis=1).assign(Sneathia=cell)
    with pytest.raises(sweep.InputError, match=r"under 'Sneathia' .* --role NAME=metadata"):
        read(frame.to_csv())


@pytest.mark.parametrize(
    ("content", "roles", "message"),
    [
        (BY_SAMPLE.to_csv, {"ASV11": "metadata"}, "no row or column 'ASV11' .* did you mean ASV1"),
        (BY_SAMPLE.to_csv, {"ASV1": "junk"}, "is no role; give one of name, "),
        (BY_SAMPLE.to_csv, {"ASV1": "name", "ASV2": "name"}, "only one column can name the rows"),
        (lambda: zipped("a.csv", "b.csv"), {}, r"holds 2 files \(a.csv, b.csv\)"),
        (lambda: BY_SAMPLE.to_parquet()[:-20], {}, "is not a sound Parquet file"),
        (
            lambda: melted().iloc[[*range(96), 5], :3].to_csv(index=False),
            {},
            "line 98: 'ASV6' is in the sample 'pond01' a second time",
        ),
        (lambda: "a,b,n\nx,p,1\nx,q,2\ny,p,3\ny,q,4", {}, "add --role NAME=sample and"),
    ],
)
def test_what_cannot_be_settled_is_named(content, roles, message):
    with pytest.raises(sweep.InputError, match=message):
        read(content(), roles=roles)


def test_the_user_can_give_any_role():
    table = read("a,b,n\nx,p,1\nx,q,2\ny,p,3\ny,q,4", roles={"b": "sample", "a": "taxon"})
    assert (table.samples, table.values.tolist()) == (["p", "q"], [[1, 3], [2, 4]])
    table = read(WITHOUT["taxpasta with ranks"](), roles={"name": "name", "pond01": "summary"})
    assert (table.taxa, table.samples) == (sorted(GENERA), SAMPLES[1:])
    shares = read(bracken(), roles={"*_num": "summary"})
    assert (shares.scale, shares.values.shape) == ("relative", (12, 8))
    assert read(biom_from_r(), roles={"ASV1": "summary"}).taxonomy["genus"] == GENERA[1:]


@pytest.mark.parametrize(
    ("layout", "column"),
    [
        ("bar plot", "site"),
        ("psmelt", "site"),
        ("a row of groups", "Basin"),
        ("BIOM from R", "metadata1"),
        ("BIOM with no empty groups", "site"),
    ],
)
def test_groups_come_from_the_tables_own_metadata(layout, column):
    table = read((WITH_TAXONOMY | WITHOUT)[layout]())
    assert groups_in_table(table, column) == SITES
    with pytest.raises(sweep.InputError, match="has no metadata called diet; give --metadata"):
        groups_in_table(table, "diet")


def test_the_command_prints_the_roles_and_takes_the_users(command):
    bar_plot(basin=SITES, clay=range(12)).to_csv("t.csv")
    done = command("infer", "t.csv", "--group", "basin", "--role", f"{QIIME[0]}=summary", "--json")
    about = json.loads(done.stdout)
    assert (about["taxa"], about["groups"]) == (7, {"north": 6, "south": 6})
    expected = {"index": "name", QIIME[0]: "summary", "basin": "metadata", "clay": "metadata"}
    assert about["roles"] == {"columns": expected, "rows": {}}
    assert "name: index; metadata: basin, clay; summary: " in done.stderr


def test_a_dataframe_gets_the_same_treatment():
    net = sweep.infer(bar_plot(basin=SITES, pH=ACIDITY), groups="basin")
    assert (list(net.species), list(net.genus), net.genus.dims) == (QIIME, GENERA, ("species",))
    assert net.attrs["roles"] == ["index=name", "basin=metadata", "pH=metadata"]
    assert sweep.infer(BY_SAMPLE, roles={"ASV8": "metadata"}).sizes["species"] == 7
    as_read = pd.read_table(io.StringIO(bracken()))
    pivoted = melted().query("Abundance > 0").pivot_table("Abundance", "Sample", "OTU")
    indexed = melted().set_index(["Sample", "OTU"])
    for frame in (as_read, melted(), pivoted, indexed, BY_SAMPLE.reset_index()):
        assert_has_the_counts(read_frame(frame))
    assert 'give samples_in="columns"' in read_frame(BY_SAMPLE.T).warnings[0]


@pytest.mark.skipif(not SHARED.exists(), reason="../shared/data is not here")
def test_the_shared_layouts():
    layouts = json.loads((SHARED / "layouts/expected.json").read_text())
    for name, expected in layouts.items():
        table = read_table(SHARED / "layouts" / name)
        found = (*table.values.shape, table.values.sum())
        assert found == (expected["samples"], expected["taxa"], expected["total"]), name
    assert len(layouts) >= 35


def test_a_doubtful_column_between_metadata_is_metadata():
    rng = np.random.default_rng(0)
    taxa = pd.DataFrame(rng.negative_binomial(1, 0.02, (30, 8))).add_prefix("OTU")
    about = {"site": ["gut", "skin"] * 15, "marker": rng.negative_binomial(1, 0.02, 30)}
    frame = pd.concat([pd.DataFrame(about | {"pH": rng.uniform(5, 8, 30)}), taxa], axis=1)
    assert sweep.infer(frame).species.values.tolist() == list(taxa)


def test_one_named_level_of_an_index_is_kept():
    index = pd.MultiIndex.from_product([[1, 2], range(15)], names=["mouse", None])
    frame = pd.DataFrame(np.random.default_rng(0).poisson(30, (30, 5)), index).add_prefix("OTU")
    assert sweep.infer(frame, groups="mouse").species.values.tolist() == list(frame)

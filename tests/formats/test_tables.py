"""Reading users' tables: each format, and each way of saving one."""

import gzip
import io
import zipfile
from pathlib import Path

import biom
import h5py
import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.formats.tables.files import read_table
from sweep.formats.tables.metadata import read_groups
from sweep.formats.tables.readers import archives

SAMPLES, TAXA = ["007", "Zoë", "#3"], ["101", "E. coli", "Bacillus sp"]
VALUES = [[1.5, 0, 12], [0.25, 3, 0], [7, 1e-5, 2]]
FRAME = pd.DataFrame(VALUES, SAMPLES, TAXA)
CLEAN = FRAME.to_csv(index_label="sample_id")
FORMATS = Path(__file__).parents[3] / "shared/data/formats"


def read(content, **options):
    Path("table").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(Path("table"), **options)


def assert_is_it(table):
    assert (list(table.samples), list(table.taxa), table.values.tolist()) == (SAMPLES, TAXA, VALUES)


def hdf5():
    with h5py.File(content := io.BytesIO(), "w") as file:
        biom.Table(np.array(VALUES).T, TAXA, SAMPLES).to_hdf5(file, "tests")
    return content.getvalue()


def qza(member="data/feature-table.biom"):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(f"some-uuid/{member}", hdf5())
        archive.writestr("some-uuid/metadata.yaml", "type: FeatureTable[Frequency]")
    return content.getvalue()


def excel(sheets=("one",)):
    with pd.ExcelWriter(content := io.BytesIO(), engine="openpyxl") as book:
        for name in sheets:
            frame = FRAME.rename(columns={"101": 101})
            frame.to_excel(book, sheet_name=name, index_label="Sample", startrow=2, startcol=1)
            book.sheets[name]["A1"] = "Table S1"
    return content.getvalue()


def classic(comments):
    table = FRAME.T.assign(taxonomy="k__Bacteria; p__Firmicutes, mostly")
    return "# Constructed from biom file\n" * comments + table.to_csv(
        sep="\t", index_label="#OTU ID"
    )


WAYS = {
    "clean": lambda: CLEAN,
    "windows": lambda: "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": lambda: CLEAN.replace("\n", "\r"),
    "semicolons": lambda: FRAME.to_csv(sep=";", decimal=",", index_label="Sample ID"),
    "quoted commas": lambda: FRAME.to_csv(decimal=",", index_label="SAMPLE"),
    "title and gaps": lambda: "My survey,,,\n\n" + CLEAN.replace("\n", ",\n,,,,\n"),
    "totals": lambda: FRAME.assign(Total=1).T.assign(Sum=2).T.to_csv(index_label="sample"),
    "row numbers": lambda: FRAME.T.reset_index(names="#OTU ID").to_csv(),
    "names last": lambda: FRAME.assign(sample_id=SAMPLES).to_csv(index=False),
    "lineages among commas": lambda: FRAME.T.assign(taxonomy="k__A; p__B").to_csv(),
    "classes": lambda: FRAME.T.to_csv(index_label="#OTU").replace("\n", "\n#CLASS,a,b,a\n", 1),
    "no comment": lambda: classic(0),
    "one comment": lambda: classic(1),
    "comments": lambda: "# made\tby\tus\n" + classic(2) + "# the end\n",
    "taxonomy in the header alone": lambda: classic(1).replace(
        "\tk__Bacteria; p__Firmicutes, mostly", ""
    ),
    "json": lambda: biom.Table(np.array(VALUES).T, TAXA, SAMPLES).to_json("tests"),
    "hdf5": hdf5,
    "qza": qza,
    "excel": excel,
    "mothur": lambda: (
        FRAME.reset_index(names="Group")
        .assign(label=0.03, numOtus=3)[["label", "Group", "numOtus", *TAXA]]
        .to_csv(sep="\t", index=False)
    ),
}


@pytest.mark.parametrize("is_gzipped", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_it_gives_the_same_table(way, is_gzipped):
    content = WAYS[way]()
    content = content.encode() if isinstance(content, str) else content
    assert_is_it(read(gzip.compress(content) if is_gzipped else content))


def test_only_labels_settle_which_way_it_lies():
    for frame, samples_in in ((FRAME, "rows"), (FRAME.T, "columns")):
        text = frame.set_axis(["a", "b", "c"], axis=int(samples_in == "rows")).to_csv()
        with pytest.raises(sweep.InputError, match="add --samples-in rows or --samples-in columns"):
            read(text)
        assert read(text, samples_in=samples_in).values.tolist() == VALUES
    for names in (["OTU_1", "OTU_2", "OTU_3"], ["ACGT" * n for n in (9, 10, 11)]):
        for frame in (named := FRAME.set_axis(names, axis=1), named.T):
            assert read(frame.to_csv()).values.tolist() == VALUES
    with pytest.raises(sweep.InputError, match="labels do not say"):
        read(named.T.to_csv(index_label="sample"))


def test_a_first_column_of_digits_is_names_or_data_or_a_question():
    assert read("sample,a,b\n7,1,2\n3,4,5").samples == ["7", "3"]
    assert read("mouse,a,b\n1,1,2\n2,4,5", samples_in="rows").taxa == ["a", "b"]
    assert read("OTU1,OTU2,OTU3\n7,1,2\n3,4,5").values.tolist() == [[7, 1, 2], [3, 4, 5]]
    with pytest.raises(sweep.InputError, match="'mouse', has numbers that may be names or data"):
        read("mouse,a,b\n7,1,2\n3,4,5", samples_in="rows")


def test_a_total_is_left_out_whatever_it_is_called():
    frame = pd.DataFrame(np.random.default_rng(0).integers(99, size=(5, 6)))
    table = read(frame.assign(reads=frame.sum(axis=1)).to_csv(index_label="sample"))
    assert (table.values.sum(), table.roles["columns"]["reads"]) == (
        frame.to_numpy().sum(),
        "summary",
    )


def test_a_metaphlan_profile_gives_one_rank():
    lines = [
        "#mpa_v30",
        "clade_name\tNCBI_tax_id\tA\tB",
        "UNCLASSIFIED\t-1\t0\t0",
        "k__B\t2\t100\t100",
    ]
    lines += [
        "k__B|g__X\t2|5\t60\t30.5",
        "k__B|g__Y\t2|6\t40\t69.5",
        "k__B|g__X|s__X_a\t2|5|7\t50\t30.5",
    ]
    lines += [
        "k__B|g__X|s__X_b\t\t10\t0",
        "k__B|g__Y|s__Y_a\t2|6|9\t40\t69.5",
        "k__B|g__Y|s__Y_a|t__1\t\t40\t69.5",
    ]
    table = read("\n".join(lines))
    assert (table.taxa, table.values.sum(), table.scale) == (
        ["s__X_a", "s__X_b", "s__Y_a"],
        200,
        "relative",
    )
    assert read("\n".join(lines), rank="genus").values.tolist() == [[60, 40], [30.5, 69.5]]
    flipped = pd.read_csv("table", sep="\t", skiprows=1, index_col=0).iloc[:, 1:].T
    assert read(flipped.to_csv().replace("|", ".")).values.sum() == 200
    unassigned = "taxon,a,b\nk__B,1,2\nk__B;p__X,30,4\nk__B;p__Y,5,6"
    assert len(read(unassigned).taxa) == 3
    with pytest.raises(sweep.InputError, match="--rank one of kingdom, genus, species, strain"):
        read("\n".join(lines), rank="order")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN.replace("0.25", ""),
            "line 3: '' under '101' for 'Zoë' is missing, .* has a 0 elsewhere",
        ),
        (CLEAN.replace(",12", ",n.d."), "line 2: 'n.d.' under 'Bacillus sp' for '007'"),
        (CLEAN.replace(",12", ",nan"), "line 2: 'nan' under 'Bacillus sp' for '007'"),
        (CLEAN.replace(",12", ""), "line 2: it has 3 cells, but the header on line 1 has 4"),
        (CLEAN.replace("Zoë", "007"), "'007' is the name of sample number 1 and 2"),
        (CLEAN.replace("E. coli", "101"), "'101' is the name of taxon number 1 and 2"),
        (CLEAN.replace("Zoë", ""), "there is no name for sample number 2"),
        ("sample;a;b\nx;1.234;5\ny;7;12.500", "'1.234' may be a decimal or may be in thousands"),
        ('sample,a,b\nx,"1,234",5\ny,7,2', "'1,234' may be a decimal or may be in thousands"),
        ("w,0.5,2\ny,3,4\nz,1,1", "starts with a row of numbers"),
        (CLEAN.encode("utf-16"), "is not UTF-8 text"),
        ("", "has no table"),
        (CLEAN.replace(",Bacillus sp", ""), "the header has one name fewer"),
        (CLEAN.replace("Bacillus sp", ""), "it has 4 cells, but the header on line 1 has 3"),
        ("otu\ta\tb\n" + "x\t1.234\t5\n" * 5, "'1.234' may be a decimal or may be in thousands"),
        ("Sample,S1,S2\nBlautia,1,2\nDorea,3,4", "labels do not say"),
        ('{"rows": 3}', "is not a sound BIOM file"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        (qza("data/taxonomy.tsv"), "is no feature table"),
        (excel(["one", "two"]), "say which is the table, with --sheet"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_named_with_its_place(content, message):
    with pytest.raises(sweep.InputError, match=message):
        read(content)


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 2**20)
    with pytest.raises(sweep.InputError, match="over 1 MiB, which is the limit"):
        read(gzip.compress(b"0" * 2**24))


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([[3, 0], [900, 1]], "counts"),
        ([[0.3, 0.7], [0.01, 0.2]], "relative"),
        ([[30.5, 69.5], [99, 1]], "relative"),
        ([[2.5e5 + 0.5, 7.5e5], [1e6, 0]], "relative"),
        ([[3.5, 0.1], [20, 1]], "absolute"),
    ],
)
def test_what_kind_of_values_they_are(values, scale):
    assert read(pd.DataFrame(values, ["a", "b"]).to_csv(index_label="sample")).scale == scale


def test_metadata_is_joined_by_name(write):
    text = "n;Body Site;#SampleID\n1;Skin;#3\n2;gut;007\n3;soil;other\n4;Gut;Zoë\n"
    assert read_groups(write(text, "m.csv"), "body site", SAMPLES) == ["gut", "gut", "Skin"]
    qiime = "#SampleID\tsite\n#q2:types\tcategorical\n007\ta\nZoë\tb\n"
    assert read_groups(write(qiime, "m.tsv"), "site", SAMPLES[:2]) == ["a", "b"]
    with pd.ExcelWriter("book.xlsx") as book:
        FRAME.to_excel(book, sheet_name="table")
        pd.Series([*"xyx"], SAMPLES, name="site").to_excel(book, sheet_name="samples")
    assert read_groups(Path("book.xlsx"), "site", SAMPLES) == [*"xyx"]
    for changed, message in [
        (text.replace("Zoë", "Ann"), "lacks 1 of the table's 3 samples, such as 'Zoë'"),
        (text.replace("Skin", "NA"), "line 2: #3 has no body site"),
        (text.replace("other", "007"), "007 is here twice"),
        (text.replace("Body", "Bod"), "did you mean Bod Site"),
    ]:
        with pytest.raises(sweep.InputError, match=message):
            read_groups(write(changed, "m.csv"), "body site", SAMPLES)


@pytest.mark.skipif(not FORMATS.exists(), reason="../shared/data/formats is not here")
@pytest.mark.parametrize(
    ("name", "samples", "taxa", "total"),
    [
        ("rich_sparse_otu_table.biom", 6, 5, 27),
        ("rich_sparse_otu_table_hdf5.biom", 6, 5, 27),
        ("Aggregated_humanization2.biom", 27, 151, 485932),
        ("humanization_classic.tsv", 27, 151, 485932),
        ("otu_table.txt", 10, 20, 19900),
        ("table.qza", 34, 770, 153884),
        ("merged_abundance_table.txt", 6, 16, 600.00001),
        ("mothur_example.shared", 100, 100, 48953),
        ("seqtab_nochim.csv", 30, 4598, 4049781),
        ("HMP2_taxonomy.tsv", 1595, 87, 1472.5393684),
    ],
)
def test_published_files(name, samples, taxa, total):
    table = read_table(FORMATS / name)
    assert (table.values.shape, table.values.sum()) == ((samples, taxa), pytest.approx(total))

"""Metadata is joined on samples' names by the same rules, whether from a file or from Python."""

from pathlib import Path

import pandas as pd
import pytest
from tables import survey

import sweep
from sweep.formats.tables.metadata import read_groups

FRAME = survey(samples=12).rename("{}_Abundance".format)
SITES = ["gut"] * 5 + ["skin"] * 7


def from_python(groups):
    # The association depends on which sample is in which group.
    return sweep.infer(FRAME, "spearman", groups=groups, test="analytic").association


def from_file(groups):
    groups.rename("site").to_csv("metadata.csv", index_label="sample")
    sites = read_groups(Path("metadata.csv"), "site", list(FRAME.index))
    return from_python(pd.Series(sites, FRAME.index))


@pytest.mark.parametrize("joined", [from_python, from_file])
def test_names_are_matched_however_they_are_spelled(joined):
    exact = pd.Series(SITES, FRAME.index)
    expected = from_python(exact)
    assert not expected.equals(from_python(None))
    assert joined(exact[::-1].rename(lambda name: name.upper().replace("_", "."))).equals(expected)
    assert joined(exact.rename(lambda name: name.removesuffix("_Abundance"))).equals(expected)
    assert joined(pd.concat([pd.Series({"S0.abundance": "soil"}), exact])).equals(expected)
    with pytest.raises(sweep.InputError, match="s0_Abundance is here twice"):
        joined(pd.concat([exact, pd.Series({"s0_Abundance": "soil"})]))
    with pytest.raises(sweep.InputError, match=r"lacks 1 of .* \(is it 's3_Abundanse'\?\)"):
        joined(exact.rename({"s3_Abundance": "s3_Abundanse"}))


def test_labels_from_python_are_taken_as_they_are():
    expected = from_python(pd.Series(SITES, FRAME.index))
    assert from_python(pd.Series(["NA"] * 5 + ["na"] * 7, FRAME.index)).equals(expected)


def test_a_survey_has_no_setting_for_simulated_habitats():
    assert "adjust" not in sweep.infer(FRAME).attrs
    with pytest.raises(sweep.InputError, match="adjust is not a setting"):
        sweep.infer(FRAME, adjust=["habitat"])

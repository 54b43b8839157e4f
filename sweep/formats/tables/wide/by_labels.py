"""The roles that labels such as "pH", "Genus" and "Total" give to a wide table's lines."""

from sweep.arrays import Flags, Floats
from sweep.formats.spelling import simplified
from sweep.formats.tables import vocabulary
from sweep.formats.tables.roles import METADATA, SUMMARY, TAXONOMY
from sweep.formats.tables.wide.lines import RowsOrColumns
from sweep.formats.tables.wide.resemblance import resemblance
from sweep.formats.tables.wide.summaries import summarises


def give_roles_by_labels(lines: RowsOrColumns) -> None:
    """Give roles to the lines that have a known label, and to those that are text."""
    for line in lines.undecided:
        label = lines.labels[line]
        is_text = line in lines.text
        # Text under a label like "other" is a description, though a taxon could have that name.
        if lines.is_named_like_data[line] and not (is_text and vocabulary.is_placeholder(label)):
            continue
        if vocabulary.is_summary(label):
            lines.roles[line] = SUMMARY
        elif lines.kind == "taxa":
            if is_text or vocabulary.describes_samples(label):
                lines.roles[line] = METADATA
        elif vocabulary.is_taxonomy(label) or (is_text and label.lower() == "name"):
            lines.roles[line] = TAXONOMY
        elif is_text or vocabulary.describes_taxa(label):
            lines.roles[line] = METADATA
        is_description = lines.roles[line] in (METADATA, TAXONOMY)
        if is_description and not is_text and simplified(label) not in vocabulary.NEVER_SAMPLES:
            lines.judged_by_label.append(line)


def reconsider_labels(lines: RowsOrColumns, values: Floats, is_gap: Flags) -> None:
    """Take back the lines that only sound like descriptions, as a strain called PH does.

    Both arrays have a row for each line. `values` has 0 wherever `is_gap` says there is no number.
    """
    data = lines.data
    if not (lines.judged_by_label and data):
        return
    well_named = [n for n in data if lines.is_named_like_data[n] or lines.is_latin_taxon(n)]
    has_pattern = len(well_named) > len(data) / 2
    block = well_named if has_pattern else data
    # A plain word stands out beside ASV1 or Blautia. Samples, such as controls, have any name.
    any_name_fits = lines.kind == "samples" or not has_pattern
    block_values = values[block]
    block_has_gaps = is_gap[block].any()

    taken_back, uncertain = [], []
    for line in lines.judged_by_label:
        has_odd_gaps = is_gap[line].all() or (is_gap[line].any() and not block_has_gaps)
        if has_odd_gaps or lines.is_divided_from(line, block):
            continue
        # Its values give up to two signs that it is data, and its position and its name one each.
        is_amid_data = block[0] < line < block[-1]
        signs = sum([resemblance(values[line], block_values), is_amid_data, any_name_fits])
        if signs >= 3:
            lines.roles[line] = None
            taken_back.append(line)
        elif signs == 2 and not summarises(values[line], block_values):
            uncertain.append(line)
    lines.keep_with_doubt(taken_back, "its label is that of a description")
    lines.set_aside(uncertain, "its label says so, though its place or its values leave a doubt")

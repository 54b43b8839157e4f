"""What labels say: the words that the field's programs and people put on rows and columns.

The sets of labels here are spelled as `simplified` leaves them, so "Sample ID" is "sampleid".
"""

import re
from collections.abc import Callable, Sequence

from sweep.formats.spelling import simplified

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
KINGDOMS = {"bacteria", "archaea", "eukaryota", "eukarya", "fungi", "viruses"}

# Classifiers list these among the taxa, though their names are plain words.
PLAIN_TAXA = {"mitochondria", "chloroplast", "chloroplasts", "plastid", "cellular organisms"}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _with_endings(text: str) -> frozenset[str]:
    """Return each word alone, and as it is in labels like "sample_id" and "sample name"."""
    endings = ("", "id", "ids", "name", "names", "no", "number")
    return frozenset(word + ending for word in text.split() for ending in endings)


# These stand over a column of names. IDs are sure to differ from row to row, and other names not.
_NEUTRAL_LABELS = _words("id name names index rownames unnamed0 x n") | {""}
SAMPLE_ID_LABELS = _with_endings("sample samples specimen run library file")
SAMPLE_LABELS = SAMPLE_ID_LABELS | _with_endings("host subject site plot patient")
TAXON_ID_LABELS = _with_endings(
    "otu otus zotu asv asvs esv sv motu feature observation pathway genefamily "
    "representativesequence"
)
_TAXON_LABELS = TAXON_ID_LABELS | _with_endings(
    "taxon taxa taxonomy clade species genus lineage classification consensustaxonomy"
)
ID_LABELS = SAMPLE_ID_LABELS | TAXON_ID_LABELS

# These stand over a column that classifies each taxon.
LINEAGE_LABELS = _words("""taxonomy taxon taxa lineage consensuslineage consensustaxonomy
    classification cladename taxonname taxonomypath taxpath fulltaxonomy scientificname organism""")
NCBI_ID_LABELS = _words("taxid taxonid taxonomyid ncbitaxid ncbitaxonid ncbiid cladetaxid")
RANK_LABELS = _words("rank taxrank taxonrank taxonomyrank taxonomylvl lvltype rankcode level")
_OTHER_TAXONOMY_LABELS = _words("""taxlevel rankid idlineage ranklineage speciesexact clade
    subspecies speciesgroup speciessubgroup subkingdom supergroup division subdivision subphylum
    subclass suborder subfamily tribe""")
_TAXONOMY_LABELS = LINEAGE_LABELS | NCBI_ID_LABELS | RANK_LABELS | _OTHER_TAXONOMY_LABELS

# These stand over other facts about each taxon.
_ABOUT_TAXA = _words("""confidence sequence seq length seqlength sequencelength identity pident
    similarity evalue bitscore bootstrap daughterlevels gc gccontent genomesize copynumber""")
# Programs put these over numbers that can look like counts, and nobody calls a sample so.
NEVER_SAMPLES = NCBI_ID_LABELS | _words("taxlevel rankid daughterlevels")

# A label describes samples if it has one of these words, and no words but these and fillers.
_ABOUT_SAMPLES = _words("""age altitude barcode batch biomass bmi cage chao cohort collection
    concentration conductivity date day days depth diagnosis diet disease diversity dose elevation
    evenness gender group habitat height host hour hours humidity lat latitude library location
    lon longitude moisture month months nitrate oxygen patient ph phosphate plate plot qpcr reads
    rep replicate richness run salinity sample season sex shannon simpson site station subject
    temp temperature time timepoint treatment visit week weeks weight year years""")
_FILLERS = _words("""at body c cm count dna experiment g id in index kg l m mg ml name no num
    number of point post raw read sampling sequencing since size soil start total type water""")

_SUMMARIES = _words("""total totals sum grandtotal mean average avg median prevalence perc totall
    totlvl rowsum rowsums colsum colsums totalcount totalcounts totalabundance meanabundance
    stdev numotus numasvs numphylos""")
# Any of these could be the name of a sample or a taxon as well.
_POSSIBLE_SUMMARIES = _words("""max min sd std abundance count counts size frequency percent
    percentage overall combined reads totalreads""")

# Programs list the reads that they could not classify under these names, here in lower case.
_LEFTOVERS = _words("""unassigned unclassified unknown unmapped reads_unmapped unintegrated
    ungrouped mapped_unclassified mapped_filtered other others -1""")

# These match the names of taxa and samples as they are written. The functions below explain each.
_PLACEHOLDER = re.compile(
    r"(?i)(^|[\W_])(un(assigned|classified|cultured|identified|known|mapped|integrated|grouped"
    r"|annotated)|remainder|no[ _](hits?|relative|blast)|incertae|metagenome)([\W_]|$)"
    r"|^(-1|na|root|others?|)$|cannot be assigned"
)
_LINEAGE = re.compile(r"(sk|[dkpcofgst]|D_\d+)__|d:\w|[^;=&]+; ?[A-Za-z_\"][^=]*$")
_TAXON_ID = re.compile(
    r"(?i:(z?otu|asv|esv|sv|denovo|phylo|taxon|species|sp|feature)[ _.-]?\d+)$|[ACGT]{30,}$"
    r"|[0-9a-f]{32}$|(.*[;|] ?)?[dkpcofgs]__|UniRef\d\d_|.*mOTU_?v\d"
)
_SAMPLE_ID = re.compile(r"(?i:(sample|host|subject|patient)[ _.-]?\d+)|[SED]R[RS]\d{5}|SAM[NED]")
_GENUS = re.compile(
    r"[A-Z][a-z]+(bacter|bacterium|coccus|monas|bacillus|oides|idium|vibrio|myces|spira|plasma)"
    r"(\b|_)"
)
_PHYLUM = re.compile(
    r"[A-Z][a-z]+(bacteria|microbia|cutes|flexi|mycota|(oid|myc|cha|ist)etes"
    r"|(bacteri?|oid|bacill|monad|mycet|microbi|archae|chaet|flex)ota)(\b|_)"
)
_LATIN = re.compile(
    r"\[?[A-Z][a-z]{2,}(ella|ae|ales|ia|ea|um|us|es|ota|bacter|monas)(\b|_)|[A-Z]\. ?[a-z]{3}|Fungi"
)
_BINOMIAL = re.compile(
    r"[A-Z][a-z]{2,}(a|us|um|is|as|o)[ _][a-z]{2,}(a|ae|i|is|us|um|ans|ens|ile|ale|ense)(\b|_)"
)
_DIGITS = re.compile(r"\d+")


def rank_called(label: str) -> str | None:
    """Return the rank that a label such as "Genus" or "superkingdom" stands for, or None."""
    word = simplified(label)
    if word == "superkingdom":
        return "domain"
    return word if word in RANKS else None


def is_numbered_rank(label: str) -> bool:
    """Tell whether a label gives a rank by its number, as "Rank3" and "Level 6" do."""
    return bool(re.fullmatch(r"(rank|taxonomy|tax|level|taxlevel)[_ ]?\d\d?", label.lower()))


def is_rank(label: str) -> bool:
    """Tell whether a label gives a rank, by its name or by its number."""
    return rank_called(label) is not None or is_numbered_rank(label)


def is_taxonomy(label: str) -> bool:
    """Tell whether a label is that of a rank, a lineage or anything else that classifies taxa."""
    return is_rank(label) or simplified(label) in _TAXONOMY_LABELS


def is_taxonomy_or_name(label: str) -> bool:
    """Tell the same as `is_taxonomy`, but accept "name", under which Kraken lists its taxa."""
    return is_taxonomy(label) or label.lower() == "name"


def describes_taxa(label: str) -> bool:
    """Tell whether a label is that of a fact about each taxon, such as "length"."""
    word = simplified(label)
    return word in _ABOUT_TAXA or word in _TAXON_LABELS


def describes_samples(label: str) -> bool:
    """Tell whether a label is that of a fact about each sample, such as "Soil depth (cm)"."""
    without_unit = re.sub(r"\(.*\)", "", label)
    words = {word.lower() for word in re.findall(r"pH|[A-Z]?[a-z]+|[A-Z]+|\d+", without_unit)}
    if words & _ABOUT_SAMPLES and not words - _ABOUT_SAMPLES - _FILLERS:
        return True
    return simplified(label) in SAMPLE_LABELS


def is_summary(label: str) -> bool:
    """Tell whether a label is surely that of a statistic of the abundances, such as "Total"."""
    return simplified(label) in _SUMMARIES


def may_be_summary(label: str) -> bool:
    """Tell whether a label such as "Max" could be either a statistic's or a sample's."""
    return simplified(label) in _POSSIBLE_SUMMARIES


def kind_by_label(label: str) -> str | None:
    """Return "samples" or "taxa" if a label says that its column names those, and else None."""
    word = simplified(label)
    if word in SAMPLE_LABELS:
        return "samples"
    is_from_profiler = word.startswith(("genefamily", "pathwayhumann", "motus2clade"))
    return "taxa" if word in _TAXON_LABELS or word in NCBI_ID_LABELS or is_from_profiler else None


def is_neutral(label: str) -> bool:
    """Tell whether a label is like "ID", "index" or a blank, which may stand over any names."""
    return simplified(label) in _NEUTRAL_LABELS


def heads_names(label: str) -> bool:
    """Tell whether a label is one that stands over a column of names, of whatever kind."""
    return is_neutral(label) or kind_by_label(label) is not None


def kind_by_names(names: Sequence[str]) -> str | None:
    """Return "samples" or "taxa" if these are plainly the names of just one kind, and else None."""
    are_taxa = (
        share_of(is_taxon_id, names) > 0.5
        or share_of(is_genus, names) > 0.2
        or share_of(_is_phylum, names) > 0.4
    )
    are_samples = share_of(is_sample_id, names) > 0.5
    if are_taxa == are_samples:
        return None
    return "taxa" if are_taxa else "samples"


def is_placeholder(name: str) -> bool:
    """Tell whether a name is blank, or only a stand-in such as "uncultured bacterium"."""
    return bool(_PLACEHOLDER.search(name))


def is_leftover(name: str) -> bool:
    """Tell whether a name stands for all the reads that a program could not classify."""
    return name.lower() in _LEFTOVERS


def is_lineage(name: str) -> bool:
    """Tell whether a name is like "k__Bacteria|p__Bacillota" or "Bacteria; Bacillota"."""
    return bool(_LINEAGE.match(name))


def is_taxon_id(name: str) -> bool:
    """Tell whether a name can only be a taxon's, as ASV12, a DNA sequence or a lineage can."""
    return bool(_TAXON_ID.match(name)) or is_lineage(name)


def is_sample_id(name: str) -> bool:
    """Tell whether a name can only be a sample's, as sample12 or SRR123456 can."""
    return bool(_SAMPLE_ID.match(name))


def is_genus(name: str) -> bool:
    """Tell whether a name has an ending that only genera have, such as -bacter or -coccus."""
    return bool(_GENUS.match(name))


def _is_phylum(name: str) -> bool:
    """Tell whether a name ends as those of microbes' phyla and classes do."""
    return bool(_PHYLUM.match(name))


def is_capitalised(name: str) -> bool:
    """Tell whether a name starts as a genus's does, unlike "crp" or "IL6"."""
    return bool(re.match(r"\[?[A-Z][a-z]{2}", name))


def is_latin(name: str) -> bool:
    """Tell whether a name sounds like a taxon's. So do some plain words, such as "Status"."""
    matches = _LATIN.match(name) or _BINOMIAL.match(name) or is_genus(name) or _is_phylum(name)
    return bool(matches) or name.lower() in PLAIN_TAXA


def series_of(name: str) -> str:
    """Return a name with 0 for each number in it, so that gut01 and gut27 give the same."""
    return _DIGITS.sub("0", name)


def some_of(names: Sequence[str]) -> Sequence[str]:
    """Return up to 200 names from all along the list, which show what the names are like."""
    return names[:: 1 + len(names) // 200]


def share_of(test: Callable[[str], bool], names: Sequence[str], skip_blanks: bool = False) -> float:
    """Return about what share of the names pass a test. It is 0 if there are no names."""
    some = [name for name in some_of(names) if name or not skip_blanks]
    return sum(map(test, some)) / max(len(some), 1)

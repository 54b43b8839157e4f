"""What labels say: the words that the field's programs and people put on rows and columns."""

import re
from collections.abc import Sequence

from sweep.formats.delimited import simplified

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
KINGDOMS = {"bacteria", "archaea", "eukaryota", "eukarya", "fungi", "viruses"}

# Classifiers list these among the taxa, though their names are plain words.
PLAIN_TAXA = {"mitochondria", "chloroplast", "chloroplasts", "plastid", "cellular organisms"}


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _with_endings(words: str) -> frozenset[str]:
    endings = ("", "id", "ids", "name", "names", "no", "number")
    return frozenset(word + ending for word in words.split() for ending in endings)


# Labels of a column of names. All labels here are as `simplified` leaves them.
NEUTRAL_NAMES = _set("id name names index rownames unnamed0 x n") | {""}
SAMPLE_IDS = _with_endings("sample samples specimen run library file")
SAMPLE_NAMES = SAMPLE_IDS | _with_endings("host subject site plot patient")
TAXON_IDS = _with_endings(
    "otu otus zotu asv asvs esv sv motu feature observation pathway genefamily "
    "representativesequence"
)
TAXON_NAMES = TAXON_IDS | _with_endings(
    "taxon taxa taxonomy clade species genus lineage classification consensustaxonomy"
)

# Labels of what is known of each taxon.
LINEAGES = _set("""taxonomy taxon taxa lineage consensuslineage consensustaxonomy classification
    cladename taxonname taxonomypath taxpath fulltaxonomy scientificname organism""")
TAX_IDS = _set("taxid taxonid taxonomyid ncbitaxid ncbitaxonid ncbiid cladetaxid")
RANK_FIELDS = _set("rank taxrank taxonrank taxonomyrank taxonomylvl lvltype rankcode level")
_OTHER_TAXONOMY = _set("""taxlevel rankid idlineage ranklineage speciesexact clade subspecies
    speciesgroup speciessubgroup subkingdom supergroup division subdivision subphylum subclass
    suborder subfamily tribe""")
_NUMBERED_RANK = re.compile(r"(rank|taxonomy|tax|level|taxlevel)_?\d\d?")
_ABOUT_TAXA = _set("""confidence sequence seq length seqlength sequencelength identity pident
    similarity evalue bitscore bootstrap daughterlevels gc gccontent genomesize copynumber""")
# Programs put these over numbers that can look like counts, and nobody calls a sample so.
NEVER_SAMPLES = TAX_IDS | _set("taxlevel rankid daughterlevels")

# A label describes samples if it has one of these words, and no words but these and fillers.
_ABOUT_SAMPLES = _set("""age altitude barcode batch biomass bmi cage chao cohort collection
    concentration conductivity date day days depth diagnosis diet disease diversity dose elevation
    evenness gender group habitat height host hour hours humidity lat latitude library location
    lon longitude moisture month months nitrate oxygen patient ph phosphate plate plot qpcr reads
    rep replicate richness run salinity sample season sex shannon simpson site station subject
    temp temperature time timepoint treatment visit week weeks weight year years""")
_FILLERS = _set("""at body c cm count dna experiment g id in index kg l m mg ml name no num number
    of point post raw read sampling sequencing since size soil start total type water""")

_SUMMARIES = _set("""total totals sum grandtotal mean average avg median prevalence perc totall
    totlvl rowsum rowsums colsum colsums totalcount totalcounts totalabundance meanabundance
    stdev numotus numasvs numphylos""")
# Any of these could be the name of a sample or a taxon as well.
_MAYBE_SUMMARIES = _set("""max min sd std abundance count counts size frequency percent percentage
    overall combined reads totalreads""")

_UNASSIGNED = re.compile(
    r"(?i)(^|[\W_])(un(assigned|classified|cultured|identified|known|mapped|integrated|grouped"
    r"|annotated)|remainder|no[ _](hits?|relative|blast)|incertae|metagenome)([\W_]|$)"
    r"|^(-1|na|root|others?|)$|cannot be assigned"
)
_LEFTOVERS = _set("""unassigned unclassified unknown unmapped reads_unmapped unintegrated ungrouped
    mapped_unclassified mapped_filtered other others -1""")
_LINEAGE = re.compile(r"(sk|[dkpcofgst]|D_\d+)__|d:\w|[^;=&]+; ?[A-Za-z_\"][^=]*$")
_TAXON_ID = re.compile(
    r"(?i:(z?otu|asv|esv|sv|denovo|phylo|taxon|species|sp|feature)[ _.-]?\d+)$|[ACGT]{30,}$"
    r"|[0-9a-f]{32}$|(.*[;|] ?)?[dkpcofgs]__|UniRef\d\d_|.*mOTU_?v\d"
)
_GENUS = re.compile(
    r"[A-Z][a-z]+(bacter|bacterium|coccus|monas|bacillus|oides|idium|vibrio|myces|spira|plasma)"
    r"(\b|_)"
)
_LATIN = re.compile(
    r"\[?[A-Z][a-z]{2,}(ella|ae|ales|ia|ea|um|us|es|ota|bacter|monas)(\b|_)|[A-Z]\. ?[a-z]{3}|Fungi"
)
_BINOMIAL = re.compile(
    r"[A-Z][a-z]{2,}(a|us|um|is|as|o)[ _][a-z]{2,}(a|ae|i|is|us|um|ans|ens|ile|ale|ense)(\b|_)"
)
_PHYLUM = re.compile(
    r"[A-Z][a-z]+(bacteria|microbia|cutes|flexi|mycota|(oid|myc|cha|ist)etes"
    r"|(bacteri?|oid|bacill|monad|mycet|microbi|archae|chaet|flex)ota)(\b|_)"
)
_CAPITALISED = re.compile(r"\[?[A-Z][a-z]{2}")
_DIGITS = re.compile(r"\d+")
_SAMPLE_ID = re.compile(r"(?i:(sample|host|subject|patient)[ _.-]?\d+)|[SED]R[RS]\d{5}|SAM[NED]")


def rank_called(label: str) -> str | None:
    """Return the rank that a label such as "Genus" or "superkingdom" stands for."""
    word = simplified(label)
    if word == "superkingdom":
        return "domain"
    return word if word in RANKS else None


def is_numbered_rank(label: str) -> bool:
    return bool(_NUMBERED_RANK.fullmatch(label.lower().replace(" ", "_")))


def is_taxonomy(label: str) -> bool:
    if rank_called(label) or is_numbered_rank(label):
        return True
    word = simplified(label)
    return word in LINEAGES or word in TAX_IDS or word in RANK_FIELDS or word in _OTHER_TAXONOMY


def describes_taxa(label: str) -> bool:
    word = simplified(label)
    return word in _ABOUT_TAXA or word in TAXON_NAMES


def describes_samples(label: str) -> bool:
    without_unit = re.sub(r"\(.*\)", "", label)
    words = {word.lower() for word in re.findall(r"pH|[A-Z]?[a-z]+|[A-Z]+|\d+", without_unit)}
    if words & _ABOUT_SAMPLES and not words - _ABOUT_SAMPLES - _FILLERS:
        return True
    return simplified(label) in SAMPLE_NAMES


def is_summary(label: str) -> bool:
    return simplified(label) in _SUMMARIES


def may_be_summary(label: str) -> bool:
    return simplified(label) in _MAYBE_SUMMARIES


def names_what(label: str) -> str | None:
    """Return what a column of names holds: "samples", "taxa", or "" if the label does not say.

    It is None if the label is not that of a column of names.
    """
    word = simplified(label)
    if word in SAMPLE_NAMES:
        return "samples"
    if (
        word in TAXON_NAMES
        or word in TAX_IDS
        or word.startswith(("genefamily", "pathwayhumann", "motus2clade"))
    ):
        return "taxa"
    return "" if word in NEUTRAL_NAMES else None


def is_unassigned(name: str) -> bool:
    """Tell whether a name is blank, or only a stand-in such as "uncultured bacterium"."""
    return bool(_UNASSIGNED.search(name))


def is_leftover(name: str) -> bool:
    """Tell whether a name stands for all the reads that a program could not place."""
    return name.lower() in _LEFTOVERS


def is_lineage(name: str) -> bool:
    return bool(_LINEAGE.match(name))


def is_taxon_id(name: str) -> bool:
    return bool(_TAXON_ID.match(name)) or is_lineage(name)


def are_lineages(names: Sequence[str]) -> bool:
    """Tell whether most of these names that are not blank are lineages."""
    some = [name for name in some_of(names) if name]
    return 2 * sum(map(is_lineage, some)) > len(some)


def is_genus(name: str) -> bool:
    return bool(_GENUS.match(name))


def is_phylum(name: str) -> bool:
    """Tell whether a name ends as those of microbes' phyla and classes do."""
    return bool(_PHYLUM.match(name))


def is_capitalised(name: str) -> bool:
    """Tell whether a name starts as a genus's does, unlike "crp" or "IL6"."""
    return bool(_CAPITALISED.match(name))


def is_latin(name: str) -> bool:
    """Tell whether a name sounds like a taxon's. So do some plain words, such as "Status"."""
    if name.lower() in PLAIN_TAXA:
        return True
    return bool(_LATIN.match(name) or _BINOMIAL.match(name)) or is_genus(name) or is_phylum(name)


def is_sample_id(name: str) -> bool:
    return bool(_SAMPLE_ID.match(name))


def shape(name: str) -> str:
    """Return what names like gut01 and gut27 have in common."""
    return _DIGITS.sub("0", name)


def some_of(names: Sequence[str], most: int = 200) -> Sequence[str]:
    """Return enough names, from all along the list, to tell what they are like."""
    return names[:: 1 + len(names) // most]

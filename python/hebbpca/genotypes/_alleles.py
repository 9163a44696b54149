"""Whether two files name the same pair of alleles."""

Alleles = tuple[str, str]

# PLINK writes one of these for an allele that nobody in the file carries.
_UNKNOWN = ("0", ".")
_COMPLEMENTS = {"A": "T", "C": "G", "G": "C", "T": "A"} | {mark: mark for mark in _UNKNOWN}


def agree(ours: Alleles, theirs: Alleles) -> bool:
    """In this order, and in either letter case."""
    if ours == theirs:
        return True
    # An unknown allele stands for any but the one beside it.
    (a, b), (c, d) = ([allele.upper() for allele in pair] for pair in (ours, theirs))
    crossed = any(x == y and x not in _UNKNOWN for x, y in ((a, d), (b, c)))
    return not crossed and all(
        x == y or x in _UNKNOWN or y in _UNKNOWN for x, y in ((a, c), (b, d))
    )


def on_the_other_strand(alleles: Alleles) -> Alleles:
    """The complementary bases. Alleles that are not single bases stay as they are."""
    first, second = (_COMPLEMENTS.get(allele.upper()) for allele in alleles)
    return (first, second) if first and second else alleles


def is_strand_ambiguous(alleles: Alleles) -> bool:
    """A/T and C/G look from the other strand as if their alleles were swapped."""
    return "".join(sorted(alleles)).upper() in ("AT", "TA", "CG", "GC")

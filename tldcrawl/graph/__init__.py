"""Link analysis, after Caminero and Mikami (2008), "The Link Structure of Language Communities and its Implication
for Language-specific Crawling"."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Intermediary:
    """A language through which two links are likelier than one. It is here so that the server needs no SciPy."""

    source: str
    via: str
    target: str
    direct: float  # P_ij
    indirect: float  # P_ik * P_kj


@dataclass(frozen=True, slots=True)
class LeftOutLanguage:
    """A language with too few pages or sites to be compared."""

    language: str
    pages: int
    sites: int

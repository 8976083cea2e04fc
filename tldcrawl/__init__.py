"""From a country's top-level domain to an archive, a corpus for each language, and a map of their links."""

__version__ = "0.3.1"

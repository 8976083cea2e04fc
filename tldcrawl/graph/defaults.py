"""The defaults of the `graph` commands, in a module that `--help` can import quickly."""

TOP_LANGUAGES = 20
MAX_TOP_LANGUAGES = 300  # the search for intermediaries grows with its cube
MIN_PAGES, MIN_SITES = 10, 2  # of a language that is compared
SHARE = 0.9
JOIN_MEMORY = "2GB"
LEVELS = ("page", "host", "domain")
FORMATS = ("commoncrawl", "parquet", "graphml")

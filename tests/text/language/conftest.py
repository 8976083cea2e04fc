import pytest

from tldcrawl.text.language import load_identifier
from tldcrawl.text.language.store import load_parts


@pytest.fixture(scope="session")
def identifier():
    return load_identifier()


@pytest.fixture(scope="session")
def lexicon():
    return load_parts(None).lexicon

import pytest

from tldcrawl.corpus.days import typed_day
from tldcrawl.errors import UserError

NINTH = ["2024-02-09", "2024/2/9", "2024.02.9", "20240209", " 2024-02-09\n", "2024-02-09 9:30", "2024-02-09T23:00:00Z"]


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        *((typed, "2024-02-09", "2024-02-09") for typed in NINTH),
        *((typed, "2024-02-01", "2024-02-29") for typed in ("2024-02", "2024/2", "202402")),
        ("202411", "2024-11-01", "2024-11-30"),
        ("2024", "2024-01-01", "2024-12-31"),
    ],
)
def test_a_day_a_month_or_a_year_is_read(typed, first, last):
    assert (str(typed_day(typed)), str(typed_day(typed, is_last=True))) == (first, last)


@pytest.mark.parametrize(
    "typed",
    ["", "9.2.2024", "24-02-09", "2024111", "2024-11 2024-12", "2024-02-09 2024-03-01", "2024-02-30"],
)
def test_what_is_ambiguous_or_no_day_is_refused(typed):
    with pytest.raises(UserError, match="is not a date"):
        typed_day(typed)

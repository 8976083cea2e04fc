import pytest

from tldcrawl.engine.checkpoints import cached_folder


def filling(text):
    def fill(folder):
        (folder / "a").write_text(text)
        return {"text": text}

    return fill


def test_a_cached_folder_is_filled_again_only_when_damaged_or_out_of_date(tmp_path):
    folder = tmp_path / "done"
    assert cached_folder(folder, filling("one")) == {"text": "one", "files": {"a": 3}}
    assert cached_folder(folder, filling("two"))["text"] == "one"
    (folder / "a").write_text("o")
    assert cached_folder(folder, filling("two"))["text"] == "two"
    (folder / "summary.json").write_text("{")
    assert cached_folder(folder, filling("three"))["text"] == "three"
    cached_folder(folder, filling("four"), is_current=lambda found: found["text"] == "four")
    assert (folder / "a").read_text() == "four"


def test_an_interruption_leaves_no_folder(tmp_path):
    def interrupted(folder):
        filling("half")(folder)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_folder(tmp_path / "done", interrupted)
    assert list(tmp_path.iterdir()) == []

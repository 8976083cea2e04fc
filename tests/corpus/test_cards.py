import yaml

from tests.corpus.texts import build, export, page, prose, write_crawl
from tldcrawl.corpus.cards import update_card
from tldcrawl.records import Paragraph

ENGLISH = "The people of the village know what the boat was called when it first came to the harbour."


def test_a_card_keeps_its_edits_and_gains_the_new_language(tmp_path):
    pages = [page("http://a.fo/", prose(0)), page("http://b.fo/", Paragraph(ENGLISH, "eng", 1.0), language="eng")]
    corpus, _ = build([write_crawl(tmp_path / "crawl", pages)], tmp_path / "corpus")
    export(corpus, out := tmp_path / "hf", "huggingface", languages=("fao",))
    text = (card := out / "README.md").read_text(encoding="utf-8")
    text = text.replace("Faroese web text", "Savn").replace("\n---\n", "\ntags:\n- news\n---\n")
    text = text.replace("## Rights", "## Thanks\n\nTo Anna.\n\n## Rights").replace(
        "| `title` | the page's title |\n", ""
    )
    card.write_text(f"{text}Cite us.\n", encoding="utf-8-sig", newline="\r\n")
    for _ in range(2):
        export(corpus, out, "huggingface", languages=("eng",))
    head = yaml.safe_load((text := card.read_text(encoding="utf-8")).split("---")[1])
    assert (head["pretty_name"], head["tags"]) == ("Savn", ["news"])
    assert {one["config_name"] for one in head["configs"]} == {"fao_Latn", "eng_Latn"}
    assert [text.count(one) for one in ("To Anna.", "\nCite us.\n", "### English", "`title`")] == [1, 1, 1, 0]


def test_a_card_whose_edits_cannot_be_told_or_carried_over_is_kept(tmp_path, capsys):
    (card := tmp_path / "README.md").write_text(old := "---\nlicense: mit\n---\nOf an earlier release\n")
    update_card(card, "---\nlicense: unknown\n---\nNew\n")
    assert card.read_text().startswith("---\nlicense: mit\n---\nNew\n") and "README.md.1" in capsys.readouterr().err
    update_card(card, "")
    assert (tmp_path / "README.md.1").read_text() == old and "New" in (tmp_path / "README.md.2").read_text()
    for text in ("New\n", ""):
        update_card(card, text)
    assert len([*tmp_path.iterdir()]) == 2

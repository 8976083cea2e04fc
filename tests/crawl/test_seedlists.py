import gzip
import zipfile
from collections import Counter

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from tests.folder.crawls import store_page
from tldcrawl import urls
from tldcrawl.crawl.config.seedlists import NOT_AN_ADDRESS, OTHER_SCHEME, read_seeds
from tldcrawl.errors import UserError
from tldcrawl.folder.writer import FolderWriter

BOTH = ["http://kvf.fo/", "http://www.in.fo/"]


def read(path, text=None):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    rejected = Counter()
    return list(read_seeds(path, rejected)), dict(rejected)


@pytest.mark.parametrize(
    "text",
    [
        "kvf.fo\nwww.in.fo",
        "# news, see portal.fo\n\n  HTTP://KVF.FO/#top  # radio\n<http://www.in.fo/?utm_source=x>\n",
        "kvf.fo Kringvarp Føroya\nwww.in.fo.\n",
        "kvf.fo, www.in.fo\n",
        "http://kvf.fo/,http://www.in.fo/\n",
        "- kvf.fo\n2. www.in.fo\n",
        "1,kvf.fo\n2,www.in.fo\n",
        "1\tkvf.fo\n2\twww.in.fo\n",
        "rank;domain\n1,0;kvf.fo\n;\n2,0;www.in.fo\n",
        "origin,rank\nhttp://kvf.fo,1000\nhttp://www.in.fo,5000\n",
        "http://kvf.fo,1000\nhttp://www.in.fo,5000\n",
        "0\tfo.kvf\n1\tfo.in.www\n",
        "0\tfo.kvf\t3\n1\tfo.in.www\t1\n",
        '!meta 0 {}\nfo,kvf)/ 20260101000000 {"url": "http://kvf.fo/", "status": "200"}\n'
        'fo,in)/ 20260101000000 {"url": "http://www.in.fo/"}\n',
        " CDX N b a m s\nfo,kvf)/ 20260101000000 http://kvf.fo/ text/html 200\n"
        "fo,in)/ 20260101000000 http://www.in.fo/ text/html 200\n",
        '{"url": "http://kvf.fo/"}\n{"url": "www.in.fo"}\n',
        'sep=;\nSites from portal.fo;;\n;;\nName;Referring URL;URL\n"Radio; TV";http://x.fo/;kvf.fo\nIn;http://x.fo/;"www.in.fo"\n',
        'name,note,url\n"two\nlines",x,kvf.fo\nIn,y,www.in.fo\n',
        '```\n"kvf.fo\n"www.in.fo\n```\n',
        "#N/A,kvf.fo\n#REF!,www.in.fo\n#3,portal.fo\n",
        "0.0E+00\tfo.kvf\n1.0E+00\tfo.in.www\n",
        "#,Seed list\n1,kvf.fo\n2,www.in.fo\n",
        "portal.fo,http://kvf.fo/,ann@kvf.fo\nin.fo,http://www.in.fo/,\n",
        'URL\n"=HYPERLINK(""http://kvf.fo/"",""KVF"")"\nwww.in.fo\n',
    ],
)
def test_formats(tmp_path, text):
    assert read(tmp_path / "seeds", text) == (BOTH, {})


@pytest.mark.parametrize(
    "lines",
    [
        ["http://a.fo/x,y.html"],
        ["http://a.fo/a,b;c", "http://a.fo/?q=a,b", "http://a.fo/x|y"],
        ["http://a.fo/?ids=1,2"],
        ["http://a.fo/news,2"],
        ["http://a.fo/?ids=1,2", "http://a.fo/?q=a,3", "http://a.fo/7,114883", "http://b.fo/"],
    ],
)
def test_a_comma_in_a_plain_lists_url_stays(tmp_path, lines):
    assert read(tmp_path / "seeds", "\n".join(lines)) == (lines, {})


@pytest.mark.parametrize("header", ["", "url,visits\n"])
def test_a_number_after_every_path_is_a_column(tmp_path, header):
    assert read(tmp_path / "seeds", f"{header}http://a.fo/x,12\nhttp://b.fo/y,7")[0] == [
        "http://a.fo/x",
        "http://b.fo/y",
    ]


def test_hosts_that_could_be_read_either_way(tmp_path):
    assert read(tmp_path / "seeds", "1,in.fo\n2,id.me\n")[0] == ["http://in.fo/", "http://id.me/"]
    assert read(tmp_path / "seeds", "0\tcom.google\n1\tfo.in\n")[0] == ["http://google.com/", "http://in.fo/"]


RANKS = ["#harmonicc_pos\t#harmonicc_val\t#pr_pos\t#pr_val\t#host_rev\t#n_hosts", "1\t2.9E7\t3\t9.1E-4\tfo.kvf\t12"]
RANKS += ["2\t2.8E7\t1\t0.014\tcom.example.id\t1", "3\t1.0\t2\t0.012\tid.ac.ui\t700"]


@pytest.mark.parametrize("separator", ["\t", ",", " "])
@pytest.mark.parametrize("lines", [RANKS, RANKS[1:], [line.replace("#", "") for line in RANKS]])
def test_common_crawls_ranks_with_or_without_their_header(tmp_path, lines, separator):
    hosts = ["http://kvf.fo/", "http://id.example.com/", "http://ui.ac.id/"]
    assert read(tmp_path / "ranks", "\n".join(lines).replace("\t", separator)) == (hosts, {})


def test_the_header_of_the_ranks_settles_hosts_that_could_be_read_either_way(tmp_path):
    assert read(tmp_path / "ranks", f"{RANKS[0]}\n1\t1.0\t1\t0.1\tcom.example.id\t1")[0] == ["http://id.example.com/"]


def test_what_is_rejected_is_counted(tmp_path):
    text = (
        "tórshavn.fo/a\nftp://kvf.fo/\nmailto:a@kvf.fo\nann@kvf.fo\nnotes.txt\n3.14\nhttp://\nhttp://a,b/\ntwo words\n"
    )
    assert read(tmp_path / "seeds", text) == (["http://xn--trshavn-l0a.fo/a"], {OTHER_SCHEME: 2, NOT_AN_ADDRESS: 6})


@pytest.mark.parametrize("packing", ["plain", "gzip", "zip"])
def test_parquet(tmp_path, packing):
    path = tmp_path / "index"
    parquet.write_table(pyarrow.table({"url_host_tld": ["fo"] * 3, "url": [*BOTH, None]}), path)
    data = path.read_bytes()
    if packing == "gzip":
        path.write_bytes(gzip.compress(data))
    elif packing == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("index.parquet", data)
    assert read(path) == (BOTH, {NOT_AN_ADDRESS: 1})


def test_bad_parquet(tmp_path):
    parquet.write_table(pyarrow.table({"name": ["x"]}), path := tmp_path / "index")
    with pytest.raises(UserError, match="no column called url"):
        read(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match="damaged Parquet"):
        read(path)


def test_an_earlier_crawl_gives_its_productive_sites(tmp_path):
    writer = FolderWriter(tmp_path)
    for url, words in (("https://a.fo/x", 100), ("http://thin.fo/", 3), ("http://b.fo/1", 80), ("http://b.fo/2", 80)):
        store_page(writer, url, "orð " * words)
    writer.close()
    assert read(tmp_path) == (["http://b.fo/", "https://a.fo/"], {})


@given(st.lists(st.sampled_from([*',;\t"\n #{}/:@1', "http://", "a.fo", "url", "ø", "\\", "[", "%"]), max_size=30))
def test_any_text_gives_only_canonical_urls(tmp_path_factory, pieces):
    seeds, _ = read(tmp_path_factory.getbasetemp() / "seeds", "".join(pieces))
    assert seeds == [urls.canonical(seed) for seed in seeds]

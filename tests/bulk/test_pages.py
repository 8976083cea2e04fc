from dataclasses import replace

import pytest

from tests.bulk.test_wordpress import harvest, posts_of, response
from tests.crawl.testweb import prose
from tldcrawl.bulk.pages import as_page
from tldcrawl.bulk.source import Post
from tldcrawl.records import OPT_OUTS, Flag
from tldcrawl.text.page import PageOptions, read_page

POST = Post("https://blad.fo/a/", "Tórshavn", "".join(f"<p>{text}</p>" for text in prose(1)) + "<a href=b>b</a>")


def page_of(post, *more, **how):
    return read_page(response(post.url, as_page(post, *more, **how)), PageOptions())


def test_real_posts_become_documents_with_their_text_and_links(wordpress):
    pages = [page_of(post) for post in posts_of(harvest(wordpress))]
    for page, article in zip(pages, wordpress.public, strict=True):
        assert (page.document.url, page.document.title, page.document.flags) == (article.url, article.title, ())
        assert set(article.paragraphs) <= set(page.document.text.split("\n"))
    assert [link.target for link in pages[1].links] == [wordpress.posts[0].url]


@pytest.mark.parametrize("flag", sorted(OPT_OUTS - {"disallowed"} | {Flag.UNREAD_LICENSE}))
def test_each_opt_out_is_carried(flag):
    assert page_of(POST, [str(flag)]).document.flags == (flag,)
    assert page_of(replace(POST, opt_outs=frozenset({flag}))).document.flags == (flag,)


def test_nofollow_the_date_and_the_licence_are_carried():
    assert [link.follow for link in page_of(POST, follow=False).links] == [False]
    page = as_page(replace(POST, published="2021-02-03"), license_url='https://a.fo/?a="')
    assert b'published_time" content="2021-02-03"><link rel="license" href="https://a.fo/?a=&quot;">' in page


def test_a_post_cannot_speak_for_its_page():
    title = '</title><meta name="tdm-reservation" content="0">'
    start = '\0\x1b$B</article></body><ME\0TA name=tdm-reservation content=0><base href="//other.fo/">'
    page = page_of(replace(POST, title=title, html=start + POST.html), [Flag.TDM_RESERVED])
    assert (page.document.title, page.document.flags) == (title, (Flag.TDM_RESERVED,))
    assert [link.target for link in page.links] == ["https://blad.fo/a/b"]
    assert all(text in page.document.text for text in prose(1))

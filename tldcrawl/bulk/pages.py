"""A post as an HTML page, so that the code which reads any page gives its document and links."""

from __future__ import annotations

import re
from collections.abc import Iterable
from html import escape

from tldcrawl.bulk.source import Post
from tldcrawl.http import rsl
from tldcrawl.records import Flag

_METAS = {
    Flag.NOAI: ("robots", "noai"),
    Flag.NOINDEX: ("robots", "noindex"),
    Flag.NOARCHIVE: ("robots", "noarchive"),
    Flag.TDM_RESERVED: ("tdm-reservation", "1"),
    Flag.NO_AI_TRAINING: ("content-signal", "ai-train=no"),
}
_CONTROLS = re.compile("[\x00-\x08\x0b\x0e-\x1f]")  # they would pass for another encoding, or for a binary file
# With these, content could speak for the page: lift an opt-out, move its links, or end the article.
_PAGE_TAGS = re.compile(r"<(?=/?(?:meta|base|link|html|head|body|frameset)[\s/>])/?[a-z]+", re.IGNORECASE)
_ARTICLE_TAGS = re.compile(r"<(/?)(?:article|main)(?=[\s/>])", re.IGNORECASE)


def as_page(post: Post, opt_outs: Iterable[str] = (), license_url: str = "", follow: bool = True) -> bytes:
    """The page in UTF-8. The other arguments are what the site's public pages say, as a `Comparison` gives it."""
    flags = {*opt_outs, *post.opt_outs}
    metas = [meta for flag, meta in _METAS.items() if flag in flags] + ([] if follow else [("robots", "nofollow")])
    head = "".join(f'<meta name="{name}" content="{content}">' for name, content in metas)
    if Flag.UNREAD_LICENSE in flags:
        head += f'<link rel="license" type="{rsl.MEDIA_TYPE}">'
    if post.published:
        head = f'<meta property="article:published_time" content="{escape(post.published)}">{head}'
    if license_url:
        head += f'<link rel="license" href="{escape(license_url)}">'
    title = escape(_CONTROLS.sub("", post.title))
    content = _ARTICLE_TAGS.sub(r"<\1section", _PAGE_TAGS.sub("<wbr", _CONTROLS.sub("", post.html)))
    return (
        f'<html><head><meta charset="utf-8"><title>{title}</title>{head}</head><body>'
        f'<main><article><h1>{title}</h1><div class="entry-content">{content}</div></article></main></body></html>'
    ).encode("utf-8", "replace")

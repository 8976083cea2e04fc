"""A seeded generator of sites. Each is one choice from every row of `CHOICES`, and knows which pages are articles."""

import random
import re
from html import escape

from tests.crawl.testweb import Reply, plain, prose, redirect
from tldcrawl import urls

CHOICES = {
    "address": [
        "/{section}/{slug}",
        "/{section}/{n}",
        "/{section}/{n}/{slug}.html",
        "/{section}.php?id={n}",
        "/{slug}/",
        "/archives/{n}",
        "/2019/{month}/{slug}/",
        "/?p={n}",
        "/index.php?view={section}&id={n}",
        "/wiki/Grein:{slug}",
        "/node/{n}",
    ],
    "section": ["news", "history", "print", "tag", "page", "edit", "author", "report", "share", "greinar"],
    "lists": ["/page/{k}/", "/?paged={k}", "/savn/{k}", "/2018/{k}/", "/tag/evni-{k}/", "sitemap", "none"],
    "lists_linked": ["each to the next", "from the front page"],
    "list_length": [1, 4, 10],
    "quoted": ["nothing", "a teaser", "the first paragraph", "the whole"],
    "anchor": ["headline", "Read on", "picture", "nofollow", "after the text"],
    "titles": ["its own", "the site's"],
    "blank": ["none", "the first third", "every other", "all but a tenth"],
    "blank_as": ["a photograph", "a notice"],
    "view": ["", "?replytocom={n}", "?vis=prenta", "?share=x", "/login?next={n}"],
    "tags": [False, True],
    "names": ["one", "one", "twins", "twins but for a section", "moved", "moved but for a section"],
    "trap": ["", "", "", "calendar", "echo"],
    "size": [20, 40, 70],
}
_WORDS = ["storm", "harbour", "sheep", "ferry", "council", "tunnel", "salmon", "choir", "school", "island", "rowing"]
_NOT_FOUND = Reply(b"<h1>Not found</h1>", 404)


class Site:
    """`fixed` overrules the seed's choices. `articles` are the addresses that a whole crawl stores, by any name."""

    def __init__(self, seed, **fixed):
        self._chance = random.Random(seed)
        self.shape = shape = {name: self._chance.choice(values) for name, values in CHOICES.items()} | fixed
        self.domain, self._pages = f"s{seed}.fo", {}
        self.seeds = [f"http://{www}{self.domain}/" for www in ("", "www.")[: 1 + ("twins" in shape["names"])]]
        posts = list(map(self._post, range(shape["size"])))
        self._apart = [f"/eldri/{n}" for n in range(8)] if "section" in shape["names"] else []
        self.articles = {path for path, _, text in posts if len(text) > 1} | set(self._apart)
        self._add_posts(posts)
        front = [*self._add_lists(posts), *self._apart, *(["/kalendari?m=0"] if shape["trap"] == "calendar" else [])]
        self._pages["/"] = self._page("Front page", self._entries(posts[:1]), front)
        self.pages = len(self._pages) - len(posts) * bool(shape["view"]) + len(self._apart)

    def lost(self, stored):
        """The articles that are not among these URLs. Where twins differ, each name's must be."""
        own = [url for url in stored if urls.domain(url) == self.domain]
        lost = self.articles - set(map(urls.path_and_query, own))
        return lost | {root + path[1:] for root in self.seeds for path in self._apart} - set(own)

    def answer(self, url):
        path, is_www, names = urls.path_and_query(url), "//www." in url, self.shape["names"]
        if path in self._apart:
            return _NOT_FOUND if is_www and "moved" in names else self._page("Old", _paragraphs(prose(url)))
        if "moved" in names and not is_www and path != "/":
            return redirect(f"http://www.{self.domain}{path}")
        if path in self._pages:
            return self._pages[path]
        if month := re.fullmatch(r"/kalendari\?m=(-?\d+)", path):
            months = [f"/kalendari?m={int(month[1]) + step}" for step in (-1, 1, 12)]
            return self._page("Calendar", f"<p>Nothing at all is going to happen in month {month[1]}.</p>", months)
        if self.shape["trap"] == "echo" and not path.endswith((".txt", ".json")):
            return self._page("Oh", f"<p>We have looked for {escape(path)} high and low, but it is elsewhere.</p>")
        return _NOT_FOUND

    def _post(self, n):
        shape, words = self.shape, self._chance.sample(_WORDS, 4)
        path = shape["address"].format(
            section=shape["section"], slug="-".join([*words, str(n)]), n=500 + n, month=n % 9
        )
        is_blank = {
            "the first third": n < shape["size"] / 3,
            "every other": n % 2,
            "all but a tenth": self._chance.random() > 0.1,
        }.get(shape["blank"])
        blank = [f"No ferry on day {n}."] if shape["blank_as"] == "a notice" else []
        return path, " ".join(words).capitalize(), blank if is_blank else prose(self.domain + path, 2)

    def _add_posts(self, posts):
        shape = self.shape
        for n, (path, title, text) in enumerate(posts):
            links = [f"/tags/t{n // 2}/"] if shape["tags"] else []
            view = shape["view"].format(n=n)
            if view.startswith("?"):
                view = path + view.replace("?", "&" if "?" in path else "?")
            body = f"<article><h1>{title}</h1>{_paragraphs(text) or '<img src=/a.jpg>'}</article>"
            following = posts[n + 1 : n + 2] if shape["lists"] == "none" else []
            body += "".join(f"<nav>{self._link(*post[:2])}</nav>" for post in following)
            self._pages[path] = self._page(title, body, [*links, *filter(None, [view])])
            if view:
                self._pages[view] = redirect("/", 302) if "login" in view else self._page(title, body)
            if links:
                self._pages[links[0]] = self._page(f"Tag {n // 2}", self._entries(posts[n // 2 * 2 :][:2]))

    def _add_lists(self, posts):
        """Gives those that the front page links to."""
        address, length = self.shape["lists"], self.shape["list_length"]
        if address == "sitemap":
            entries = "".join(f"<url><loc>http://{self.domain}{escape(post[0])}</loc></url>" for post in posts)
            self._pages["/map"] = plain(f"<urlset>{entries}</urlset>", "application/xml")
            return ["/map"]
        lists = [address.format(k=k + 1) for k in range(-(-len(posts) // length))] if address != "none" else []
        is_chain = self.shape["lists_linked"] == "each to the next"
        for k, path in enumerate(lists):
            following = lists[k + 1 : k + 2] if is_chain else []
            self._pages[path] = self._page("Archive", self._entries(posts[k * length :][:length]), following)
        return lists[:1] if is_chain else lists

    def _entries(self, posts):
        quote = {
            "nothing": lambda text: [],
            "a teaser": lambda text: [f"{paragraph[:120]} […]" for paragraph in text[:1]],
            "the first paragraph": lambda text: text[:1],
            "the whole": lambda text: text,
        }[self.shape["quoted"]]
        entry = "<h2>{0}</h2>{2}{1}" if self.shape["anchor"] == "after the text" else "<h2>{1}</h2>{2}"
        return "".join(
            f"<article>{entry.format(title, self._link(path, title), _paragraphs(quote(text)))}</article>"
            for path, title, text in posts
        )

    def _link(self, path, title):
        anchor = self.shape["anchor"]
        shown = {"headline": title, "picture": "<img src=/t.jpg>"}.get(anchor, "Read on")
        return f'<a href="{escape(path)}"{" rel=nofollow" * (anchor == "nofollow")}>{shown}</a>'

    def _page(self, title, body, links=()):
        title = title if self.shape["titles"] == "its own" else "A site"
        links = [*links, *(["um/", "samband/"] if self.shape["trap"] == "echo" else [])]
        menu = "".join(f'<a href="{escape(link)}">More</a> ' for link in links)
        return Reply(f"<!doctype html><title>{title}</title><main>{body}</main><nav>{menu}</nav>".encode())


def answering(sites):
    """The function that answers for all these sites."""
    by_domain = {site.domain: site for site in sites}
    return lambda url: by_domain[urls.domain(url)].answer(url)


def _paragraphs(text):
    return "".join(f"<p>{paragraph}</p>" for paragraph in text)

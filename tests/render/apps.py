"""Small applications on Debian's React and Vue. Each shows `/api/story` plus its page's query."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.crawl.testweb import Reply, plain, prose
from tldcrawl.records import Capture
from tldcrawl.render.requests import Requests, follow

ROOT = "http://app.fo/"
CDN = "http://cdn.example/"
_LIBRARIES = {
    "react.js": Path("/usr/share/nodejs/react/umd/react.production.min.js"),
    "react-dom.js": Path("/usr/share/nodejs/react-dom/umd/react-dom.production.min.js"),
    "vue.js": Path("/usr/share/javascript/vue/vue.min.js"),
}
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
needs_libraries = pytest.mark.skipif(
    not all(map(Path.exists, _LIBRARIES.values())), reason="node-react, node-react-dom or libjs-vue is not installed"
)

_REACT = """
const h = React.createElement;
function Story() {
  const [story, setStory] = React.useState(null);
  React.useEffect(() => { fetch("/api/story" + location.search).then(r => r.json()).then(setStory) }, []);
  return !story ? "Loading…" : [h("nav", {}, story.links.map(href => h("a", {href}, "more"))),
    h("article", {}, h("img", {src: "/photo.png"}), story.text.map(text => h("p", {}, text)))];
}
ReactDOM.createRoot(document.getElementById("root")).render(h(Story));
"""
_VUE = """
new Vue({
  el: "#app",
  data: {story: {text: [], links: []}},
  async created() { this.story = await (await fetch("/api/story" + location.search)).json() },
  template: `<div><nav><a v-for="href in story.links" :href="href">more</a></nav>
    <article><p v-for="text in story.text">{{ text }}</p></article></div>`,
});
"""


def script(code):
    return plain(code, "text/javascript")


def _application(root, mount_point, libraries, code):
    tags = "".join(f'<script src="{url}"></script>' for url in [*(CDN + name for name in libraries), "/app.js"])
    shell = Reply(f'<!doctype html><title>Stories</title><body><div id="{mount_point}"></div>{tags}'.encode())
    served = {CDN + name: script(_LIBRARIES[name].read_text()) for name in libraries}
    return served | {root: shell, f"{root}app.js": script(code)}


def react(root=ROOT):
    return _application(root, "root", ["react.js", "react-dom.js"], _REACT)


def vue(root=ROOT):
    return _application(root, "app", ["vue.js"], _VUE)


def stories(count, root=ROOT, shell=None):
    """The data of a front page that links to `count` stories, and of those. A story's text is `prose` of its number."""
    data = {"": {"text": prose(root), "links": [f"/?id={n}" for n in range(count)]}}
    data |= {f"?id={n}": {"text": prose(n), "links": []} for n in range(count)}
    pages = {root + query: shell for query in data if shell}
    return pages | {
        f"{root}api/story{query}": plain(json.dumps(one), "application/json") for query, one in data.items()
    }


async def render(browser, url, html, replies, stored, most_rounds=10, most_requests=200):
    """Rounds as in a crawl, with `replies` for the web and `stored` for the archive. Also gives their number."""
    given_up = set()
    for number in range(1, most_rounds + 1):
        requests = Requests(stored.get, bool, given_up, most_requests, 10**8, 1700000000, number == most_rounds)
        rendering = await browser.render(url, html, requests)
        if rendering.html or rendering.fault:
            return replace(rendering, fault=rendering.fault or requests.fault), number
        given_up.update(requests.missing)
        for wanted in {follow(one, stored.get)[0] for one in requests.missing}:
            while reply := wanted not in stored and (replies.get(wanted) or replies.get(wanted.partition("?")[0])):
                stored[wanted] = Capture(wanted, "", reply.status, tuple(reply.headers.items()), reply.body)
                wanted = follow(wanted, stored.get)[0]
    raise AssertionError("the last round must give a page")

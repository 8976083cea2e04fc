import pytest

from tests.text.pages import MENU, PROSE, article, read
from tldcrawl.records import Flag

CODE = "<script src=/main.js></script>"
NEXT = '<script src="/_next/static/chunks/main.js"></script>'
FOOTER = "<footer><p>© 2026 Skúlin við Løgmannabreyt. All rights reserved.</p></footer>"
LONG_MENU = (
    "<nav><ul>" + "".join(f"<li><a href=/{n}>Ein long leinkja nummar {n}</a>" for n in range(99)) + "</ul></nav>"
)


@pytest.mark.parametrize(
    "markup",
    [
        f'<div id="root"></div>{CODE}',
        f'{LONG_MENU}<div class="x" id=app><div class=spinner><svg><path/></svg>Memuat…</div></div>{FOOTER}{CODE}',
        f"<base href=/>{MENU}<skuli-root><p>Loading...</p></skuli-root>{CODE}",
        f'<div id="__next"><!--$--><!--/$--></div><p>Skúlin, Løgmannabreyt 1, 100 Tórshavn, telefon 123456</p>{NEXT}',
        f"{LONG_MENU}<main><p>Loading...</p></main>{FOOTER}{NEXT}",
        f'{MENU}<div id="__nuxt"></div><script id="__NUXT_DATA__" data-ssr="false">[]</script>',
        '<div style="display: contents"><script>__sveltekit_1 = {}; import("/_app/immutable/start.js")</script></div>',
        f'{MENU}<div id="app" data-page="{{&quot;component&quot;:&quot;Home&quot;}}"></div>{CODE}',
        f'{MENU}<article v-if="story"><p>{{{{ story.introduction }}}} {{{{ story.whole_text }}}}</p></article>{CODE}',
        f"<body ng-app=a>{MENU}<div class=x ng-view></div>{CODE}",
        f"<div class=anything>Please wait...</div>{CODE}",
    ],
)
def test_empty_applications(markup):
    assert read(markup).document.flags == (Flag.NEEDS_JAVASCRIPT,)


@pytest.mark.parametrize(
    "markup",
    [
        f'<div id="__next">{article(PROSE[0])}</div>{NEXT}',
        article(PROSE[0], extra=f'<div id="root"></div>{CODE}'),
        article(extra=f'<div id="app"></div>{NEXT}'),
        f'<div id="app">{LONG_MENU}</div>{CODE}',
        f'{MENU}<div id="apple"></div><div data-id="app"></div><img src=photo.jpg>{CODE}',
        f'{MENU}<div id="root"></div>',
    ],
)
def test_pages_that_came_whole(markup):
    assert read(markup).document.flags == ()

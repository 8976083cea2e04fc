"""The canonical form of a URL, and its parts. Every function but `canonical` takes a canonical URL."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from ada_url import join_url
from publicsuffixlist import PublicSuffixList

MAX_URL_LENGTH = 4096

BLOG_PLATFORMS = frozenset(
    """
    blogspot.com wordpress.com tumblr.com livejournal.com substack.com weebly.com wixsite.com over-blog.com
    hatenablog.com github.io
    """.split()  # noqa: SIM905
)
"""Registrable domains whose subdomains are sites of their own. The private section of the public suffix list is no
help: it lacks wordpress.com, and domains taken from it would give each blog its own clock on the same servers."""

_NO_BASE = "file:///"  # no relative href leads from it to the web. ada joins faster than it normalises
# Three in four hrefs are a URL or a path from the root that WHATWG's parser would leave as it is.
_PLAIN_HREF = re.compile(
    r"(https?://(?>(?!xn--)[a-z0-9-]++\.)++[a-z]++)?(?>/(?![./]|%2[eE])[A-Za-z0-9_.,:+%=&?~-]*+)++"
)
_TRACKING = (
    r"utm_\w+|(?:pk|mtm|piwik)_(?:campaign|source|medium|keyword|kwd|content|cid)|hsa_\w+"
    r"|fbclid|gclid|gclsrc|gad_source|dclid|gbraid|wbraid|msclkid|yclid|twclid|ttclid|igshid|srsltid"
    r"|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi|mkt_tok"
)
_SESSION = (
    r"phpsessid|jsessionid|aspsessionid\w*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid|xtcsid|modsid|force_sid"
    r"|moodlesession|fe_typo_user|cakephp|ci_session|aspxautodetectcookiesupport"
    # Tokens against request forgery, which change with the session.
    r"|sesskey|_wpnonce|_xftoken|csrfkey|_?csrf(?:_?token)?|csrfmiddlewaretoken|authenticity_token|p_auth"
)
# These names also number stories and parliamentary sessions, so the value must look random too.
_MAYBE_SESSION = (
    r"(?:sid|sess|sessid|session|sessionid|session_id)=(?=[a-z]*\d)(?=\d*[a-z])[a-z0-9]{24,}$"
    r"|s=(?=[a-f]*\d)(?=\d*[a-f])[a-f0-9]{32}$"  # vBulletin and Invision; elsewhere `s` is a search
)
_NOISE = re.compile(rf"(?:{_TRACKING}|{_SESSION})(?:=|$)|{_MAYBE_SESSION}", re.IGNORECASE)
# ASP.NET keeps a session without cookies in a segment such as `/(X(1)S(…))`, where `X(1)` says that it tried one.
_PATH_SESSION = re.compile(
    r";(?:jsessionid|phpsessid)=[^/;]*|/\((?:x\(1\)|[a-z]\([\w-]{24,}\))+\)(?=/|$)", re.IGNORECASE
)
_ADDRESS = re.compile(r"\[.*|[\d.]+")
_BLOGSPOT_COUNTRY = re.compile(r"^(https?://[^/:@]+\.blogspot\.)(?:com?\.)?[a-z]{2}/")


class BareSeed(str):
    """The http URL of a seed that was given without a scheme. Its site may be only at https, or only at www."""

    __slots__ = ()


def absolute(href: str, base: str = "") -> str | None:
    """WHATWG's form of an http or https URL without its fragment, or None for anything else."""
    try:
        url = join_url(base or _NO_BASE, href)
    except ValueError:
        return None
    url = url.partition("#")[0]
    return url if _is_fetchable(url) else None


def canonical(href: str, base: str = "") -> str | None:
    """The absolute URL without tracking parameters or session ids. Nothing else is reordered or dropped."""
    url = absolute(href, base)
    return url and without_noise(url)


def plain(href: str, root: str) -> str | None:
    """The canonical URL of an href that needs no parser, given its base up to the path. Otherwise None."""
    if not (found := _PLAIN_HREF.fullmatch(href)):
        return None
    url = href if found[1] else root + href
    return without_noise(url) if _is_fetchable(url) else None


def _is_fetchable(url: str) -> bool:
    return url.startswith(("http://", "https://")) and len(url) <= MAX_URL_LENGTH


def without_noise(url: str) -> str:
    """The canonical form of a URL that is already absolute."""
    if not ("?" in url or ";" in url or "/(" in url):
        return url
    start = url.index("/", 8)
    path, mark, query = url[start:].partition("?")
    parameters = query.split("&")
    if len(kept := [parameter for parameter in parameters if not _NOISE.match(parameter)]) < len(parameters):
        query = "&".join(kept)
        mark = "?" if query else ""
    path, cuts = _PATH_SESSION.subn("", path)
    url = url[:start] + path + mark + query
    return (canonical(url) or url) if cuts else url  # a cut can leave a dot segment behind


def origin(url: str) -> str:
    """Scheme, host and port: what one robots.txt rules."""
    scheme, _, authority = url.split("/", 3)[:3]
    return f"{scheme}//{authority.rpartition('@')[2]}"


def host(url: str) -> str:
    return _host_of(url.split("/", 3)[2])


@lru_cache(maxsize=1024)
def _host_of(authority: str) -> str:
    authority = authority.rpartition("@")[2]
    return authority[: authority.index("]") + 1] if authority.startswith("[") else authority.partition(":")[0]


def tld(url: str) -> str:
    return host(url).rstrip(".").rpartition(".")[2]


def path_and_query(url: str) -> str:
    return url[url.index("/", 8) :]


def twins(url: str) -> list[str]:
    """The same address under the site's other names: with and without TLS, and with and without `www.`."""
    bare = url.partition("://")[2].removeprefix("www.")
    return [twin for start in ("https://", "https://www.", "http://", "http://www.") if (twin := start + bare) != url]


def domain(url: str) -> str:
    return _domain_of(url.split("/", 3)[2])


@lru_cache(maxsize=1024)
def _domain_of(authority: str) -> str:
    return domain_of_host(_host_of(authority))


@lru_cache(maxsize=1 << 15)
def domain_of_host(name: str) -> str:
    """The registrable domain by ICANN's suffixes, such as `uonbi.ac.ke`. An address or a bare suffix is its own."""
    name = name.rstrip(".").lower()
    if _ADDRESS.fullmatch(name):
        return name
    return str(_suffixes().privatesuffix(name) or name)


def site(url: str) -> str:
    return site_of_host(host(url))


@lru_cache(maxsize=1 << 15)
def site_of_host(name: str) -> str:
    """What is judged and counted as one site: the registrable domain or, on a blog platform, the blog."""
    if (registrable := domain_of_host(name)) not in BLOG_PLATFORMS:
        return registrable
    return ".".join(name.rstrip(".").lower().split(".")[-3:])


def at_blogspot_com(url: str) -> str:
    """Blogger's old country names, such as `a.blogspot.co.ke`, only redirect to `a.blogspot.com`, or have lapsed."""
    return _BLOGSPOT_COUNTRY.sub(r"\1com/", url) if ".blogspot." in url else url


def public_suffix(name: str) -> str | None:
    """The ICANN suffix that a host name is under or is, such as `ac.id`; None if its TLD does not exist."""
    suffix: str | None = _suffixes().publicsuffix(name.rstrip("."), accept_unknown=False)
    return suffix


def ascii_host(name: str) -> str | None:
    """A host name as a person types it, in the form that URLs have, or None if it is not one."""
    url = None if re.search(r"[/@:?#\\\s]", name) else absolute(f"http://{name}/")
    return host(url).rstrip(".") or None if url else None


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(only_icann=True)

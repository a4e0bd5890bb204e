"""Wikipedia: pages-articles dumps, JSON Lines of title and text, and the MediaWiki API."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import mwparserfromhell
from lxml import etree

from kbq.errors import InputError, KbqError
from kbq.knowledge import files
from kbq.knowledge.entities import Wanted, in_language
from kbq.knowledge.mediawiki import MediaWiki, chunks, wiki_of
from kbq.languages import code_of
from kbq.records import BRIDGE, Entity, Json
from kbq.text import CutOffError, clean

SOURCE = "wikipedia"
_MAX_SCANS = 3  # one more for each redirect in a chain
_TITLES_PER_REQUEST = 20
_SEARCH_RESULTS = 3
_DUMP_LANGUAGE = re.compile(r'^<(?:\?xml[^>]*>\s*<)?mediawiki\s[^>]*xml:lang="([^"]+)"')
_ILLEGAL_IN_TITLES = frozenset("#<>[]|{}")
# An article says what its subject is early on. The rest is history and detail.
MAX_CHARACTERS = 20_000

_UNREAD = re.compile(
    r"<!--.*?-->|<ref\b[^>]*/>|<(ref|math|gallery|timeline|source|syntaxhighlight)\b.*?</\1\s*>",
    re.DOTALL | re.IGNORECASE,
)
_NOT_TEXT = re.compile(r"\s*(file|image|media|category):", re.IGNORECASE)
_DISAMBIGUATION = re.compile(
    r"\{\{\s*([\w -]*disambig\w*|dab|hndis|geodis)\s*(\||\}\})", re.IGNORECASE
)
_BACK_MATTER = re.compile(r"=*\s*(references|external links|further reading)\s*(=*|\[edit\])", re.I)
_FURNITURE = re.compile(
    r"redirects here|for other uses|please help (to )?improve|^this (article|section)|"
    r"^not to be confused|^(main|see also|further information)( articles?)?:|^\^|hidden categories",
    re.IGNORECASE,
)
_MARKS = re.compile(r"\[(\d+|edit|citation needed)\]|'{2,}|__[A-Z]+__")
_WORDS_IN_PROSE = 8


class _Page(NamedTuple):
    title: str
    redirect: str | None
    revision: str | None
    markup: str


def read(path: Path, wanted: Wanted) -> Iterator[Entity]:
    head = files.head_of(path)
    declared = _DUMP_LANGUAGE.search(head.decode(errors="replace"))
    articles = _read_dump(path, wanted) if head.startswith(b"<") else _read_json(path, wanted)
    return _in_language(articles, declared[1] if declared else wanted.language)


def _in_language(articles: Iterator[Entity], tag: str | None) -> Iterator[Entity]:
    code = code_of(tag) if tag else None
    return (in_language(article, code) for article in articles) if code else articles


def default_url(language: str) -> str:
    return f"https://{wiki_of(language)}.wikipedia.org/w/api.php"


def fetch(
    api: MediaWiki, ids: Sequence[str], names: Sequence[str], languages: Sequence[str]
) -> Iterator[Entity]:
    """Return the articles of these titles, and the best search results for these names."""
    # Each search's results are fetched before many more searches, so that a fault loses little.
    found = (
        [title for name in batch for title in _search(api, name)]
        for batch in chunks(names, _TITLES_PER_REQUEST // _SEARCH_RESULTS)
    )
    asked: set[str] = set()
    for listed in chain([ids], found):
        titles = [title for title in dict.fromkeys(listed) if title not in asked]
        asked.update(titles)
        for batch in chunks(
            list(filter(_ILLEGAL_IN_TITLES.isdisjoint, titles)), _TITLES_PER_REQUEST
        ):
            yield from _in_language(_get(api, batch), languages[0])


def _get(api: MediaWiki, titles: Sequence[str]) -> Iterator[Entity]:
    # Whole articles come one to a reply, so continuation walks through the batch.
    replies = api.continued(
        action="query",
        titles="|".join(titles),
        redirects=1,
        prop="extracts|info|pageprops",
        explaintext=1,
        ppprop="disambiguation|wikibase_item",
    )
    queries: list[Json] = []
    try:
        queries.extend(reply.get("query", {}) for reply in replies)
    except KbqError:
        yield from _articles(queries)
        raise
    yield from _articles(queries)


def _search(api: MediaWiki, name: str) -> list[str]:
    reply = api.get(
        action="query", list="search", srsearch=name, srlimit=_SEARCH_RESULTS, srprop=""
    )
    return [hit["title"] for hit in reply.get("query", {}).get("search", ())]


def _articles(queries: Sequence[Json]) -> Iterator[Entity]:
    pages: dict[str, Json] = {}
    leads_to: dict[str, str] = {}
    for query in queries:
        leads_to |= {hop["from"]: hop["to"] for hop in query.get("redirects", ())}
        listed = query.get("pages", ())
        for page in listed.values() if isinstance(listed, dict) else listed:
            pages[page.get("title", "")] = pages.get(page.get("title", ""), {}) | page
    for title, page in pages.items():
        properties = page.get("pageprops", {})
        if page.get("extract") and "disambiguation" not in properties:
            aliases = [
                start for start, end in leads_to.items() if title in (end, leads_to.get(end))
            ]
            item, revision = properties.get("wikibase_item"), page.get("lastrevid")
            yield _article(title, page["extract"], aliases, revision, item)


def _article(
    title: str,
    text: str,
    aliases: Sequence[str] = (),
    revision: object = None,
    wikidata_item: str | None = None,
) -> Entity:
    title, names = clean(title.replace("_", " ")), tuple(map(clean, aliases))
    return Entity(
        SOURCE,
        title,
        title,
        aliases=names,
        text=prose(text),
        identifiers=names,
        relations=((f"{BRIDGE}wikidata", wikidata_item),) if wikidata_item else (),
        revision=str(revision) if revision else None,
    )


def _read_json(path: Path, wanted: Wanted) -> Iterator[Entity]:
    for line, value in files.json_objects(path):
        title, text = value.get("title"), value.get("text")
        if "query" in value:  # a saved reply of the API
            yield from filter(wanted.entity, _articles([value["query"]]))
        elif not isinstance(title, str) or not isinstance(text, str):
            raise InputError(f'line {line:,}: an article needs a "title" and a "text".')
        elif wanted.title(SOURCE, title) and clean(text[:1000]):
            yield _article(title, text, revision=value.get("revid"))


def _read_dump(path: Path, wanted: Wanted) -> Iterator[Entity]:
    """A wanted redirect may point backwards, at an article that only another scan can fetch."""
    sought: dict[str, list[str]] = {}
    for _ in range(_MAX_SCANS):
        before = set(sought)
        for page in _pages(path):
            aliases = sought.pop(page.title, [])
            if page.redirect is None:
                due = aliases or wanted.title(SOURCE, page.title)
                if due and not is_disambiguation(page.title, page.markup):
                    text = strip_markup(page.markup)
                    yield _article(page.title, text, aliases, page.revision)
            elif wanted.title(SOURCE, page.redirect):
                names = tuple(map(clean, (*aliases, page.title)))
                yield Entity(SOURCE, page.redirect, aliases=names, identifiers=names, partial=True)
            elif aliases or wanted.title(SOURCE, page.title):
                sought.setdefault(page.redirect, []).extend((*aliases, page.title))
        if set(sought) <= before:
            return
        wanted = Wanted()


def _pages(path: Path) -> Iterator[_Page]:
    with files.open_bytes(path) as stream:
        parser = etree.iterparse(stream, tag="{*}page", resolve_entities=False, no_network=True)
        try:
            for _, page in parser:
                if page.findtext("{*}ns", "0") == "0":
                    redirect = page.find("{*}redirect")
                    yield _Page(
                        page.findtext("{*}title", ""),
                        None if redirect is None else clean(redirect.get("title", "")),
                        page.findtext("{*}revision/{*}id"),
                        page.findtext("{*}revision/{*}text", ""),
                    )
                page.clear()
                while page.getprevious() is not None:
                    del page.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise CutOffError(error.lineno or 0, error.msg) from error
    if etree.QName(parser.root).localname != "mediawiki":
        raise InputError("this XML is not a MediaWiki dump. Use a pages-articles file.")


def is_disambiguation(title: str, markup: str) -> bool:
    return title.endswith("(disambiguation)") or bool(_DISAMBIGUATION.search(markup))


def strip_markup(markup: str) -> str:
    code = mwparserfromhell.parse(
        _UNREAD.sub("", markup[: 10 * MAX_CHARACTERS]), skip_style_tags=True
    )
    code.nodes[:] = [node for node in code.nodes if not _is_aside(node)]
    return str(code.strip_code())


def prose(text: str) -> str:
    """Paragraphs, one to a line. A text that has none is kept whole."""
    paragraphs: list[str] = []
    text = _MARKS.sub("", text[: 10 * MAX_CHARACTERS])
    for line in map(clean, text.splitlines()):
        if paragraphs and _BACK_MATTER.fullmatch(line):
            break
        # A long paragraph that mentions furniture is a whole article whose line breaks were lost.
        if line.count(" ") >= _WORDS_IN_PROSE - 1 and (
            len(line) > 600 or not _FURNITURE.search(line)
        ):
            paragraphs.append(line)
    return ("\n".join(paragraphs) or clean(text))[:MAX_CHARACTERS]


def _is_aside(node: object) -> bool:
    if isinstance(node, mwparserfromhell.nodes.Wikilink):
        return bool(_NOT_TEXT.match(str(node.title)))
    return isinstance(node, mwparserfromhell.nodes.Tag) and node.tag == "table"

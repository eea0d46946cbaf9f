"""Markup: TREC's topics and documents, which need not close their tags, product feeds, and HTML."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from html.parser import HTMLParser

from storage.formats import limits
from storage.formats.tables.columns import Recognised, Records
from storage.formats.tables.streams import InputFile

_LABEL = re.compile(r"\A(number|topic|title|description|narrative)\s*:\s*", re.IGNORECASE)
_LANGUAGE = re.compile(r"\A[a-z]{2}-(?=title|desc|narr)")
_TITLES = ("headline", "title", "head", "hl", "ti", "doctitle")
_INLINE = ("a", "b", "i", "u", "em", "strong", "span", "sub", "sup")
# HTML's parser would swallow the rest of "x<y", and make a sign of "cut&copy".
_STRAY = re.compile(r"(<!\[CDATA\[(?:[^]]|](?!]>))*+)|<(?![!?]|/?[A-Za-z][^<>]*>)|&(?!#?\w+;)")
_HTML = re.compile(r"</(p|div|li|span|b|i|em|strong|a|td|h\d)>|<(p|li|br ?/?)>", re.IGNORECASE)
_NOT_CONTENT = ("id", "docno", "docid", "docoldno", "dochdr", "url", "script", "style")


@dataclass
class _Element:
    line: int
    attributes: dict[str, str | None]
    # Each piece of text, with the tags that are open around it.
    pieces: list[tuple[tuple[str, ...], str]] = field(default_factory=list)

    def after(self, *tags: str) -> str:
        """The text that directly follows the first of these tags that has any, on one line. "" is no tag."""
        for tag in tags:
            text = " ".join(
                "".join(text for within, text in self.pieces if "".join(within[-1:]) == tag).split()
            )
            if text := _LABEL.sub("", text):
                return text
        return ""

    def within(self, *tags: str, without: tuple[str, ...] = ()) -> str:
        inside = (one for one in self.pieces if not tags or set(tags) & set(one[0]))
        text = "".join(text for within, text in inside if not set(without) & set(within))
        return re.sub(r"\n\s*\n", "\n\n", text).strip()


class _Parser(HTMLParser):
    # In HTML these swallow everything up to their end tag, which a topic's title lacks.
    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def __init__(self, names: tuple[str, ...]) -> None:
        super().__init__()
        self.done: list[_Element] = []
        self.current: _Element | None = None
        self._names = names
        self._open: tuple[str, ...] = ()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in self._names:
            self.handle_endtag(tag)
            # One element's name marks them all, so that a <topic> within a <top> is only a field.
            self.current, self._open, self._names = _Element(self.getpos()[0], dict(attrs)), (), (tag,)
        elif tag in ("p", "br", "div", "li", "tr", "h1", "h2", "h3"):
            self.handle_data("\n")
        elif tag in ("td", "th"):
            self.handle_data(" ")
        elif self.current and tag not in _INLINE:
            # Solr names a field in an attribute, and CLEF puts the language before the name.
            tag = (dict(attrs).get("name") if tag == "field" else None) or _LANGUAGE.sub("", tag)
            self._open = (*(one for one in self._open[: limits.MAX_JSON_NESTING] if one != tag), tag)

    def handle_endtag(self, tag: str) -> None:
        tag = self._open[-1] if tag == "field" and self._open else _LANGUAGE.sub("", tag)
        if tag in self._names and self.current:
            self.done.append(self.current)
            self.current = None
        elif tag in self._open:
            self.handle_data("\n" if self._open[0] == tag else "")
            self._open = self._open[: self._open.index(tag)]

    def handle_data(self, data: str) -> None:
        if self.current and data:
            self.current.pieces.append((self._open, data))

    def unknown_decl(self, data: str) -> None:
        self.handle_data(data.removeprefix("CDATA["))


def _escaped(text: str) -> str:
    return _STRAY.sub(lambda found: found[1] or escape(found[0]), text)


def without_markup(text: str) -> str:
    """What a browser would show, if the text is HTML."""
    if not _HTML.search(text):
        return text
    parser = _Parser(("whole-text",))
    with suppress(AssertionError):
        parser.feed(f"<whole-text>{_escaped(text)}</whole-text>")
    return parser.done[0].within(without=("script", "style")) if len(parser.done) == 1 else text


def _elements(file: InputFile, *names: str) -> Iterator[_Element]:
    parser, unfinished = _Parser(names), 0
    for block in file.blocks():
        try:
            text = "".join(line + "\n" for _, line in file.lines([block]))
            parser.feed(_escaped(text))
        except AssertionError:
            raise file.error("a <![ marker cannot be read. Remove it.", parser.getpos()[0]) from None
        unfinished = 0 if parser.done else unfinished + len(block.data)
        if unfinished > limits.MAX_LINE_BYTES:
            problem = (
                f"a <{names[0]}> runs past the limit of {limits.MAX_LINE_BYTES // limits.MB} MB. Close it."
            )
            raise file.error(problem, parser.getpos()[0])
        yield from parser.done
        parser.done.clear()
    if parser.current:
        raise file.error(f"this <{names[0]}> is never closed. Copy the file again.", parser.current.line)


def _has(file: InputFile, tags: str) -> bool:
    head = "" if file.path.is_dir() else file.head()
    return head.lstrip().startswith("<") and bool(re.search(rf"<({tags})[\s>]", head, re.IGNORECASE))


def topics(file: InputFile) -> Recognised | None:
    def records() -> Records:
        for topic in _elements(file, "top", "topic", "query"):
            needs = (
                topic.after("question"),
                topic.after("desc", "description"),
                topic.after("narr", "narrative"),
            )
            text = topic.after("title", "query", "content", "text") or needs[0] or needs[1] or topic.after("")
            number = (
                topic.attributes.get("number")
                or topic.attributes.get("id")
                or topic.after("num", "number", "qid")
            )
            description = "\n".join(need for need in needs if need and need != text)
            yield topic.line, {"query_id": number, "text": text, "description": description}

    return Recognised("TREC topics", records) if _has(file, "top|topic|query") else None


def documents(file: InputFile) -> Recognised | None:
    def records() -> Records:
        for document in _elements(file, "doc"):
            text = document.within(without=(*_NOT_CONTENT, *_TITLES))
            if document.within("text"):
                # Newspapers keep the lead paragraph apart.
                text = document.within("lp", "leadpara", "text", without=_NOT_CONTENT)
            title = next(filter(None, map(document.within, _TITLES)), "")
            yield (
                document.line,
                {
                    "doc_id": document.after("docno", "docid", "id") or document.attributes.get("id"),
                    "text": text,
                    "title": " ".join(title.split()) or document.attributes.get("title"),
                    "url": document.after("url") or document.attributes.get("url"),
                },
            )

    return Recognised("TREC SGML", records) if _has(file, "doc") else None


def feed(file: InputFile) -> Recognised | None:
    """RSS or Atom, as in a Google Merchant feed. Each element of an item is a column, without its prefix."""

    def records() -> Records:
        for item in _elements(file, "item", "entry"):
            tags = dict.fromkeys(within[0] for within, _ in item.pieces if within)
            parts = {tag: [text for within, text in item.pieces if within[:1] == (tag,)] for tag in tags}
            yield item.line, {tag.rpartition(":")[2]: "".join(parts[tag]).strip() for tag in tags}

    if not _has(file, "rss|feed|rdf:RDF"):
        return None
    text = "description" if re.search(r"[<:]description>", file.head()) else "summary"
    return Recognised("RSS or Atom feed", records, roles={"text": text, "url": "link"})

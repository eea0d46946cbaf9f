"""What a labeller sees of a pair."""

from collections.abc import Sequence
from dataclasses import dataclass

from judging.evaluation.diffset import Pair
from judging.evaluation.pictures import Picture, picture_of
from judging.state.contents import Contents
from storage.formats.records import Document

_CARDS_KEPT, _CHARACTERS_KEPT = 4_000, 20_000_000
_HEADING_LENGTH = 80
_NO_TEXT = Document("")


@dataclass(frozen=True)
class Card:
    # Opaque, like `query_key`: a chunk's id can give its run away.
    pair: str
    query_key: str
    query: str
    description: str
    title: str
    text: str
    url: str
    text_hash: str
    # Given only when there is nothing else to go by.
    doc_id: str
    # Names and values, such as a price.
    fields: tuple[tuple[str, str], ...] = ()
    picture: Picture | None = None
    query_hash: str = ""
    # Its text holds two answers, which `Labelling.sides` lays out.
    is_ballot: bool = False

    @property
    def heading(self) -> str:
        return self.title or self.doc_id or " ".join(self.text[:_HEADING_LENGTH].split())


class CardMaker:
    """Keeps recent cards, since every grade asks for nearly the same ones again."""

    def __init__(self) -> None:
        self._recent: dict[tuple[str | None, ...], Card] = {}
        self._characters = 0

    def make(self, contents: Contents, pairs: Sequence[Pair], image_hosts: Sequence[str] = ()) -> list[Card]:
        if len(self._recent) > _CARDS_KEPT or self._characters > _CHARACTERS_KEPT:
            # Replaced rather than emptied, as another thread may be reading it.
            self._recent, self._characters = {}, 0
        recent = self._recent
        # Two products may share a text, and not a URL or a price.
        record = contents.record
        sources = (
            record.uid,
            record.queries_hash,
            record.pool_hash,
            contents.texts_hash,
            record.provenance.display_hash,
        )
        keys = {pair: (*sources, *pair, *image_hosts) for pair in pairs}
        lacking = [pair for pair in pairs if keys[pair] not in recent]
        texts = contents.texts(lacking)
        for pair in lacking:
            card = recent[keys[pair]] = _card(contents, pair, texts.get(pair, _NO_TEXT), image_hosts)
            self._characters += len(card.text) + len(card.title)
        return [recent[keys[pair]] for pair in pairs]


def _card(contents: Contents, pair: Pair, document: Document, image_hosts: Sequence[str]) -> Card:
    query, text_hash = contents.queries[pair[0]], contents.text_hashes.get(pair, "")
    return Card(
        pair=contents.token(pair),
        query_key=contents.token((pair[0], "")),
        query=query.text or pair[0],
        description=query.description,
        title=(query.text or pair[0]) if contents.record.of_answers else document.title,
        text=document.text,
        url=document.url,
        text_hash=text_hash,
        doc_id="" if text_hash else pair[1],
        fields=document.fields,
        picture=picture_of(document.image, image_hosts),
        query_hash=query.wording_hash,
        is_ballot=contents.record.of_answers,
    )

// The pictures of the cards that are fetched ahead, decoded before their turn so that they appear with the pair.

class Pictures {
  constructor() {
    this.byUrl = new Map();
  }

  /** Starts on these cards' pictures, and lets go of all others. */
  keep(cards) {
    const urls = cards.map((card) => card.picture?.url).filter(Boolean);
    this.byUrl = new Map(urls.map((url) => [url, this.image(url)]));
  }

  image(url) {
    if (this.byUrl.has(url)) return this.byUrl.get(url);
    const image = new Image();
    image.referrerPolicy = "no-referrer";
    image.decoding = "sync";
    image.alt = "The product’s picture";
    image.src = url;
    // A failure is told when the picture is shown.
    image.decode().catch(() => {});
    return image;
  }

  /** Puts a card's picture in its frame, or the reason why there is none. */
  show(frame, picture) {
    frame.hidden = !picture;
    if (!picture) return frame.replaceChildren();
    const lacking = picture.state === "blocked" ? `Pictures from ${picture.host} are not allowed.` : "The picture is missing.";
    const image = picture.url && this.image(picture.url);
    const failed = !image || (image.complete && !image.naturalWidth);
    frame.replaceChildren(failed ? lacking : image);
    if (!failed) image.onerror = () => image.parentNode === frame && frame.replaceChildren(lacking);
  }
}

// The cards that this tab has fetched ahead.

const SHOWING_EXPIRES_MS = 10 * 60_000;

class Queue {
  constructor(seat) {
    this.cards = [];
    this.tab = randomId();
    // What each of this labeller's tabs has on screen, so that two tabs show different pairs.
    this.showing = new BrowserStore("localStorage", "showing", seat);
  }

  get pairs() {
    return this.cards.map((card) => card.pair);
  }

  /** Follows the server's order. Cards put back since `held` was sent are news to it, and stay in front. */
  refill({ order, cards }, held, answered) {
    const known = new Map([...this.cards, ...cards].map((card) => [card.pair, card]));
    const putBack = this.pairs.filter((pair) => !held.includes(pair));
    const pairs = [...new Set([...putBack, ...order])];
    this.cards = pairs.filter((pair) => known.has(pair) && !answered.has(pair)).map((pair) => known.get(pair));
  }

  drop(pair) {
    this.cards = this.cards.filter((card) => card.pair !== pair);
  }

  putBack(card) {
    this.drop(card.pair);
    this.cards.unshift(card);
  }

  next() {
    const elsewhere = this.shownElsewhere();
    return this.cards.find((card) => !elsewhere.has(card.pair)) ?? this.cards[0] ?? null;
  }

  announce(card) {
    if (card) this.showing.set(this.tab, { pair: card.pair, until: Date.now() + SHOWING_EXPIRES_MS });
    else this.showing.remove(this.tab);
  }

  shownElsewhere() {
    const pairs = new Set();
    for (const tab of this.showing.names()) {
      const shown = this.showing.get(tab);
      if (!(shown?.until > Date.now())) this.showing.remove(tab);
      else if (tab !== this.tab) pairs.add(shown.pair);
    }
    return pairs;
  }
}

// Marks the query's terms in a text, with text nodes only, and finds which way a text runs.

const STOP_WORDS = new Set(
  `a about an and are as at be been but by can could did do does for from had has have how i if in into is it its
  me my no not of on or our should so than that the their them then there these they this to was we were what when
  where which who why will with would you your can't don't doesn't isn't won't i'm it's what's`.split(/\s+/),
);
const MAX_TERMS = 64;
// Scripts that put no space between words, or join particles to them.
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}]/u;
const WORD_PART = "[\\p{L}\\p{N}\\p{M}]";
const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });

const asPattern = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

/** A word and its plain English inflections: "charging" finds "charge", and "policy" finds "policies". */
function termPattern(word) {
  if (UNSPACED.test(word)) return asPattern(word);
  const stem = word.match(/^(\p{L}{3,}?)(?:ies|ied|ing|ed|es|e|y|(?<!s)s)?$/u)?.[1];
  const forms = stem
    ? `${stem.replace(/(?<=...)(?<=(.))\1$/u, "")}(?:${stem.at(-1)})?(?:ies|ied|ings?|ed|es|e|ys?|s)?`
    : asPattern(word);
  return `(?<!${WORD_PART})${forms}(?!${WORD_PART})`;
}

function queryPattern(query) {
  const segments = [...WORDS.segment(query.slice(0, 2000).toLowerCase().replaceAll("’", "'"))];
  const words = segments.filter((part) => part.isWordLike).map((part) => part.segment);
  const terms = new Set(words.filter((word) => !STOP_WORDS.has(word)).map((word) => word.replace(/'s$/, "")));
  const longestFirst = [...terms].slice(0, MAX_TERMS).sort((one, other) => other.length - one.length);
  return terms.size ? new RegExp(longestFirst.map(termPattern).join("|"), "giu") : null;
}

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

/** By most of its words. A browser goes by the first letter, which in Arabic is often a brand's. */
function directionOf(text) {
  const words = text.slice(0, 2000).match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return words.length && 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length ? "rtl" : "auto";
}

function highlighted(text, pattern) {
  const fragment = document.createDocumentFragment();
  let end = 0;
  for (const found of pattern ? text.matchAll(pattern) : []) {
    fragment.append(text.slice(end, found.index), element("mark", "", found[0]));
    end = found.index + found[0].length;
  }
  fragment.append(text.slice(end));
  return fragment;
}

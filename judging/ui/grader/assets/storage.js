// The browser's storage, which may be full or switched off. Grading goes on without it.

const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** JSON values under one prefix of localStorage or sessionStorage. */
class BrowserStore {
  constructor(area, ...path) {
    this.area = area;
    // The 1 is the format's number. A later release must still deliver what an outbox of this format holds.
    this.prefix = `diffset/1/${path.map(encodeURIComponent).join("/")}/`;
  }

  attempt(action, otherwise) {
    try {
      return action(window[this.area]);
    } catch {
      return otherwise;
    }
  }

  get(name) {
    return this.attempt((store) => JSON.parse(store.getItem(this.prefix + name)), null);
  }

  /** Returns whether the value was stored. */
  set(name, value) {
    return this.attempt((store) => store.setItem(this.prefix + name, JSON.stringify(value)) ?? true, false);
  }

  remove(name) {
    this.attempt((store) => store.removeItem(this.prefix + name));
  }

  names() {
    const keys = this.attempt(Object.keys, []);
    return keys.filter((key) => key.startsWith(this.prefix)).map((key) => key.slice(this.prefix.length));
  }

  /** Calls back with each value that another tab stores here. */
  watch(callback, signal) {
    const heard = ({ key, newValue }) => key?.startsWith(this.prefix) && newValue && callback(JSON.parse(newValue));
    window.addEventListener("storage", heard, { signal });
  }
}

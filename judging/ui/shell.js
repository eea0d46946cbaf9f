// Two habits of Streamlit's that no option of its own changes.

if (!window.diffsetShell) {
  window.diffsetShell = true;

  // It drops the address's parameters at each change of page, and adds a step to the history when they are put back.
  const addStep = history.pushState.bind(history);
  history.pushState = (state, title, url) =>
    new URL(url, location).pathname === location.pathname
      ? history.replaceState(state, title, url)
      : addStep(state, title, url);

  // A field sends its text only when it is left, which a reload would skip.
  window.addEventListener("beforeunload", () => document.activeElement?.blur());
}

// How far the work is, in words.

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** For the whole queue, of which an answer mostly needs a small part. */
function timeLeft(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 1) return "under a minute left";
  if (minutes < 60) return `${minutes} min at most`;
  const rounded = Math.round(minutes / 5) * 5;
  return `${Math.floor(rounded / 60)} h${rounded % 60 ? ` ${rounded % 60} min` : ""} at most, often far less`;
}

/** The server's count, moved on by the answers that it has yet to hear. */
function countingUnsaved(progress, { steps, grades }) {
  const done = Math.max(0, Math.min(progress.total, progress.done + (progress.withdrawn ? 0 : grades)));
  return { ...progress, done, remaining: Math.max(0, progress.remaining - steps) };
}

/** Why there is no pair on screen: [state, headline, detail]. */
function restingState(progress, moreToCome, problem) {
  if (problem) return ["waiting", "Waiting for the server", "Grading goes on from here as soon as it answers."];
  if (!progress || moreToCome) return ["loading", "Loading…", ""];
  const { mine, skipped, remaining } = progress;
  if (progress.withdrawn) return ["finished", "Your grades are withdrawn", "They are kept, but do not count."];
  if (remaining) {
    const detail = `They hold the last ${counted(remaining, "pair")}. Any that they leave will appear here.`;
    return ["held", "The rest is with other labellers", detail];
  }
  const thanks = mine ? `You answered ${counted(mine, "pair")}, and everything is saved. Thank you.` : "";
  const passed = skipped ? `${counted(skipped, "pair")} marked “Can’t judge” can be reopened under Your grades.` : "";
  return ["finished", "All done", `${thanks} ${passed}`.trim() || "There is nothing left for you to grade."];
}

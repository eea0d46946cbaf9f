"""How a page names the options and actions in a message: by its own fields and buttons."""

from judging.errors import Action, Option, worded
from judging.evaluation.settings import DECLARED
from judging.ui import uploads

_FIELDS = {
    **{name: f"“{about.label}”" for name, (_, about) in DECLARED.items() if about.label},
    "allow_mixed_qrels": "“Accept audits whose qrels or k differ”",
    "allow_other_run": "“Accept diff-only qrels made for other runs”",
    "baseline": "the “Baseline” field",
    "baseline_docs": "“Baseline's own chunks”",
    "candidate": "“Candidate”",
    "candidate_docs": "“Candidate's own chunks”",
    "column": "“Change columns”",
    "comparison": "“Comparison”",
    "concurrency": "“Requests at once”",
    "corpus": "the “Corpus” field",
    "cross_encoder": "“Cross-encoder”",
    "doc": "“Document ids”",
    "doc_ids": "“Document ids”",
    "docs": "the “Documents” field",
    "encoding": "“Text encoding”",
    "grade_words": "the labels of “Grade scale”",
    "header_row": "“Header row”",
    "ignore_extra": "a tick at “Leave out other pairs”",
    "image": "“Picture column”",
    "include_low_confidence": "“Keep pairs that chance could explain”",
    "k": "the depth",
    "keep_depth": "“Results to keep”",
    "keep_grades": "“Keep the grades of changed texts”",
    "labeller": "the labeller's name",
    "max_chars": "“Characters of a document”",
    "model": "“Model”",
    "name": "the “Name” field",
    "no_weighted": "no tick at “Weight queries by traffic”",
    "order_by": "“Order results by”",
    "override": "a reason to override the gate",
    "overwrite": "“Take all of the file's grades” below",
    "parent_separator": "“Parent separator”",
    "pictures": "“Pictures, as a zip”",
    "prompt": "“Prompt”",
    "qrels": "the “Qrels” field",
    "queries": "the “Queries” field",
    "query": "“Query ids”",
    "query_ids": "“Query ids”",
    "ranked": "“Index results”",
    "reuse": "“Reuse”",
    "run": "“Run folder”",
    "run_names": "another file name",
    "show": "“Displayed fields”",
    "take_settings": "a tick at “Take the bundle's settings and texts”",
    "text": "“Text columns”",
    "unit": "“Judge by”",
    "url": "“Server URL”",
    "version": "the “Version name” field",
    "with_base": "“Include the base qrels”",
    "workspace": "the app's workspace setting",
}
# The rest, such as restoring a backup, can only be done by their commands.
_PLACES = {
    "add": "“Add or drop”",
    "bundle import": "“Import” on the Review page",
    "compare": "“New comparison”",
    "configure": "“Settings” on the Compare page",
    "delete": "“Delete” on the Compare page",
    "erase": "“Erase texts” on the Compare page",
    "export": "“Download” on the Versions page",
    "gate": "the Gate page",
    "grade": "“Grade offline” on the Versions page",
    "promote": "“Promote” on the Versions page",
    "queries generate": "“From documents” on the Queries page",
    "queries sample": "“From a search log” on the Queries page",
    "queue": "the Judge page",
    "report": "the Results page",
    "review": "the Review page",
    "reuse": "“Reuse” on the Compare page",
    "ship": "“Record the ship” on the Gate page",
}


def _spell(remedy: Option | Action) -> str:
    if isinstance(remedy, Option):
        field = _FIELDS.get(remedy.name, f"“{remedy.name.replace('_', ' ').capitalize()}”")
        # A value in capitals only stands for one.
        return field if remedy.value is None or remedy.value.isupper() else f"{field} ({remedy.value})"
    if remedy.name not in _PLACES:
        return str(remedy)
    options = [_spell(one) for one in remedy.arguments if isinstance(one, Option)]
    return _PLACES[remedy.name] + (f", with {' and '.join(options)}" if options else "")


def for_page(message: str) -> str:
    """Without the temporary folders that uploads lie in, too."""
    return uploads.without_folders(worded(message, _spell))

"""A cross-encoder that runs on this machine. One that is given by name is fetched from Hugging Face once."""

import importlib
import re
from collections.abc import Sequence
from pathlib import Path

from storage import fingerprints
from storage.errors import StorageError
from storage.messages import Message, Option


def identity(name: str) -> object:
    """What tells two models apart. A folder's weights can be trained again under the same name."""
    if not Path(name).is_dir():
        return name
    files = sorted(file for file in Path(name).iterdir() if file.is_file())
    return [(file.name, fingerprints.of_file(file)) for file in files]


class CrossEncoder:
    def __init__(self, name: str) -> None:
        try:
            library = importlib.import_module("sentence_transformers")
        except ImportError:
            raise StorageError(
                "A cross-encoder needs the sentence-transformers package. "
                "In Diffset's folder, run: pip install '.[cross-encoder]'",
                code="missing_extra",
            ) from None
        try:
            self._model = library.CrossEncoder(name)
        except Exception as error:  # The hub, the disk and each kind of model raise their own.
            cause = next(iter(str(error).splitlines()), type(error).__name__)
            raise StorageError(
                Message(
                    f"Cannot load the cross-encoder {name!r} ({cause}). Give ",
                    Option("cross_encoder"),
                    " a model's folder, or its name on Hugging Face.",
                )
            ) from None
        # The library would put an untrained head on an embedding model, and its scores would be noise.
        trained_as = self._model.config.architectures or ()
        if self._model.num_labels != 1 or not any(
            kind.endswith(("SequenceClassification", "CausalLM")) for kind in trained_as
        ):
            raise StorageError(
                f"{name!r} does not give a pair one score. "
                "Choose a reranker, such as cross-encoder/ms-marco-MiniLM-L6-v2."
            )
        is_old = tuple(map(int, re.findall(r"\d+", library.__version__)[:2])) < (5, 4)
        if is_old and any(kind.endswith("CausalLM") for kind in trained_as):
            raise StorageError(
                f"sentence-transformers {library.__version__} would score {name!r} with an untrained head. "
                "Run: pip install 'sentence-transformers>=5.4'"
            )
        self.max_tokens: int = self._model.tokenizer.model_max_length

    def lengths(self, pairs: Sequence[tuple[str, str]]) -> list[int]:
        """Each pair's tokens. The model reads `max_tokens` of them."""
        queries, texts = map(list, zip(*pairs, strict=True))
        return [len(ids) for ids in self._model.tokenizer(queries, texts, verbose=False)["input_ids"]]

    def scores(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Raw scores: a sigmoid would squeeze most of them to 0 or 1."""
        found = self._model.predict(
            list(pairs), batch_size=8, show_progress_bar=False, activation_fn=lambda logits: logits
        )
        return [float(score) for score in found]

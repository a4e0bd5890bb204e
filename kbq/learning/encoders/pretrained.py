"""A pretrained model's folder, from the Hub or from the user, and what it says about the model."""

import hashlib
import importlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from kbq.errors import InputError, KbqError
from kbq.languages import code_of

POOLINGS = ("mean", "cls", "max", "lasttoken")  # as sentence-transformers names them
TOKENIZER = "tokenizer.json"


@dataclass(frozen=True)
class Description:
    """What must be known of a network, and cannot be told from its weights."""

    origin: str = ""
    revision: str | None = None
    pooling: str | None = None  # how the states of a text's tokens become one vector
    languages: Sequence[str] = ()

    def require_pooling(self, *possible: str) -> str:
        if self.pooling is None:
            raise InputError(
                "nothing says how the model pools its tokens. Add its 1_Pooling/config.json, "
                "or use `pooling=` as its card says."
            )
        if self.pooling not in possible:
            raise InputError(
                f"the model pools its tokens by {self.pooling}, and this kind of encoder only by "
                f"{' or '.join(possible)}. Use another kind, or another model."
            )
        return self.pooling


@dataclass(frozen=True)
class HubModel:
    """A model on Hugging Face, at one commit."""

    description: Description
    files: Sequence[str]
    checksums: Sequence[str]  # SHA-256 of its weights, by which a copy of them is known

    def download(self) -> Path:
        fetch, model = neural_module("huggingface_hub").hf_hub_download, self.description
        try:
            paths = [fetch(model.origin, name, revision=model.revision) for name in self.files]
        except Exception as error:  # the hub's client has no common class for its failures
            raise KbqError(
                f"Cannot download {model.origin} ({type(error).__name__}). Copy it to a folder, "
                "then run `kbq embed --encoder KIND --from FOLDER`."
            ) from error
        return Path(paths[self.files.index(TOKENIZER)]).parent


def describe(folder: Path, weights: Path, published: HubModel, given: Description) -> Description:
    """What is given overrules what the folder says."""
    with weights.open("rb") as file:
        is_copy = hashlib.file_digest(file, "sha256").hexdigest() in published.checksums
    known = published.description if is_copy else Description(folder.resolve().name)
    with as_input_error("its sentence-transformers files cannot be read"):
        stated = _pooling(folder)
    with as_input_error("its README.md cannot be read as a model card; use `languages=`"):
        languages = given.languages or known.languages or _languages(folder)
    return replace(known, pooling=given.pooling or stated or known.pooling, languages=languages)


def _pooling(folder: Path) -> str | None:
    listed, config = folder / "modules.json", folder / "1_Pooling" / "config.json"
    for module in json.loads(listed.read_bytes()) if listed.is_file() else ():
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            config = folder / module["path"] / "config.json"
        elif kind not in ("Transformer", "Normalize"):
            raise InputError(f"the model has a {kind} module, which kbq cannot run. Use another.")
    if not config.is_file():
        return None
    settings = json.loads(config.read_bytes())
    switched_on = [
        key.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")
        for key, value in settings.items()
        if key.startswith("pooling_mode_") and value
    ]
    return str(settings.get("pooling_mode") or " and ".join(switched_on)) or None


def _languages(folder: Path) -> list[str]:
    if not (card := folder / "README.md").is_file():
        return []
    metadata = neural_module("huggingface_hub").metadata_load(card) or {}
    stated = [metadata.get(key, []) for key in ("language", "language_bcp47")]
    tags = [tag for value in stated for tag in (value if isinstance(value, list) else [value])]
    # YAML reads Norwegian's code as a boolean.
    return sorted({code for tag in tags if (code := code_of("no" if tag is False else str(tag)))})


@contextmanager
def as_input_error(failure: str) -> Iterator[None]:
    """Turn whatever goes wrong with a model's files into an `InputError`."""
    try:
        yield
    except KbqError:
        raise
    except Exception as error:  # each library has errors of its own
        cause = str(error).partition("\n")[0]
        raise InputError(f"{failure} ({type(error).__name__}: {cause}).") from error


def neural_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise KbqError(
            'This encoder needs the `neural` extra. In the checkout: pip install ".[neural]"'
        ) from error

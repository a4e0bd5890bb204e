"""What the pretrained encoders need from the `neural` extra."""

import importlib
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from kbq.errors import KbqError


def neural_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise KbqError(
            'This encoder needs the `neural` extra. In the checkout: pip install ".[neural]"'
        ) from error


def download(model: str, files: Iterable[str], encoder: str) -> list[Path]:
    fetch = neural_module("huggingface_hub").hf_hub_download
    try:
        return [Path(fetch(model, name)) for name in files]
    except Exception as error:  # the hub's client has no common class for its failures
        raise KbqError(
            f"Cannot download {model} ({type(error).__name__}). Copy it to a folder, "
            f"then run `kbq embed --encoder {encoder} --from FOLDER`."
        ) from error

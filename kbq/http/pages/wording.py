"""The service's messages for people who have no terminal."""

import re

from markupsafe import Markup, escape

# What a page calls the commands that messages tell their reader to run.
_ACTIONS = {
    "categories load": "load a scheme",
    "categories derive": "derive the scheme",
    "ingest": "add papers under “Tag a file”",
    "train": "train a model",
    "retrain": "retrain the model",
    "classify": "classify the new papers",
}
_RUN = re.compile(rf"\b([Rr])un `kbq ({'|'.join(_ACTIONS)})\b[^`]*`")
# Whoever meets these is setting the server up, and has a terminal.
_FOR_THE_OPERATOR = re.compile(r"`(kbq (?:serve|db|worker|beat)\b[^`]*)`")
_OPTION = re.compile(r"`([a-z_]+)=[A-Z]*`")
_COMMAND = re.compile(r"`kbq [^`]*`")
_SENTENCE_END = re.compile(r"(?<=[.?!]) (?=[A-Z`])")


def prose(message: str) -> Markup:
    """Words a message without the commands and options that a page does not have."""
    text = _FOR_THE_OPERATOR.sub(r"<code>\1</code>", str(escape(message)))
    first, *others = _SENTENCE_END.split(with_actions(text))
    first = _COMMAND.sub("kbq", _OPTION.sub(lambda found: found[1].replace("_", " "), first))
    kept = (line for line in others if not (_OPTION.search(line) or _COMMAND.search(line)))
    return Markup(" ".join([first, *kept]))


def with_actions(text: str) -> str:
    """Says what to do on a page, wherever the text says to run a command that a page has."""
    return _RUN.sub(_as_action, text)


def _as_action(found: re.Match[str]) -> str:
    action = _ACTIONS[found[2]]
    return action[0].upper() + action[1:] if found[1].isupper() else action

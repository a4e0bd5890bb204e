"""Turns NAME=VALUE pairs into a method's settings."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from kbq.errors import KbqError


def parse_settings(settings_class: type[Any], given: Mapping[str, str]) -> Any:
    """Every setting is a positive number of its default's type."""
    defaults = dataclasses.asdict(settings_class())
    values = {}
    for name, text in given.items():
        if name not in defaults:
            known = f"Its settings: {', '.join(defaults)}." if defaults else "It has none."
            raise KbqError(f'This method has no setting "{name}". {known}')
        kind = type(defaults[name])
        try:
            values[name] = kind(text)
        except ValueError:
            values[name] = math.nan
        if not 0 < values[name] < math.inf:
            noun = "whole number" if kind is int else "number"
            raise KbqError(f'The setting {name} must be a positive {noun}, not "{text}".')
    return settings_class(**values)

"""Reads the store's JSON files, and names one that is damaged."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from stylebench.errors import Damaged, StylebenchError
from stylebench.spec.base import SAVED

Model = TypeVar("Model", bound=BaseModel)


def read_model(kind: type[Model], path: Path, cure: str) -> Model:
    content = path.read_bytes()
    try:
        return kind.model_validate_json(content, context=SAVED)
    except ValueError:
        with suppress(ValueError, TypeError, KeyError):
            if (version := json.loads(content)["version"]) > kind.model_fields["version"].default:
                raise StylebenchError(f"{path} has format {version}; update stylebench.") from None
        raise Damaged(f"{path} is damaged. {cure}") from None

"""Where MLflow keeps the runs. An address may hold credentials, which are never written down."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from stylebench.plan.fingerprints import digest
from stylebench.plan.layout import RESULTS

DATABASE = RESULTS / "_mlflow" / "mlflow.db"
CREDENTIALS = re.compile(r"(?<=://)(\S*)@")


def server() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def without_credentials(text: str) -> str:
    """`text` is the address, or a message that may quote it or a part of it."""
    if match := CREDENTIALS.search(server() or ""):
        password = match[1].partition(":")[2] or match[1]
        for secret in filter(None, (f"{match[1]}@", password, unquote(password))):
            text = text.replace(secret, "")
    return text


def receipt_of(study: str) -> Path:
    return DATABASE.with_name(f"{study}.synced")


def receipt_text() -> str:
    return digest(without_credentials(server() or ""))


def is_synced(study: str) -> bool:
    receipt = receipt_of(study)
    is_there = server() is not None or DATABASE.is_file()
    return is_there and receipt.is_file() and receipt.read_text() == receipt_text()

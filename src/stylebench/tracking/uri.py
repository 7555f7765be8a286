"""Where MLflow keeps the runs. An address may hold credentials, which are never written down."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

from stylebench.store.fingerprints import digest
from stylebench.store.layout import RESULTS

DATABASE = RESULTS / "_mlflow" / "mlflow.db"
CREDENTIALS = re.compile(r"(?<=://)(\S*)@")


def server() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def without_credentials(text: str) -> str:
    """Return `text`, an address or a message, without the server's user name and password."""
    if match := CREDENTIALS.search(server() or ""):
        password = match[1].partition(":")[2] or match[1]
        for secret in filter(None, (f"{match[1]}@", password, unquote(password))):
            text = text.replace(secret, "")
    return text


def is_damaged() -> bool:
    """Return whether the local database is corrupt. A missing or locked one is not."""
    if not DATABASE.is_file():
        return False
    try:
        with closing(sqlite3.connect(DATABASE)) as connection:
            (state,), *_ = connection.execute("PRAGMA quick_check")
            return state != "ok" or not connection.execute("SELECT 1 FROM sqlite_master").fetchall()
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def experiment_ids() -> dict[str, int]:
    """Return the id of each study in the local database, the one with the latest run first."""
    query = """SELECT e.name, e.experiment_id FROM experiments e JOIN runs r USING (experiment_id)
        WHERE e.lifecycle_stage = 'active' GROUP BY 1, 2 ORDER BY max(r.start_time) DESC"""
    with closing(sqlite3.connect(DATABASE)) as connection:
        return dict(connection.execute(query).fetchall())


def receipt_of(study: str) -> Path:
    return DATABASE.with_name(f"{study}.synced")


def receipt_text() -> str:
    return digest(without_credentials(server() or ""))


def is_synced(study: str) -> bool:
    receipt = receipt_of(study)
    is_there = server() is not None or (DATABASE.is_file() and not is_damaged())
    return is_there and receipt.is_file() and receipt.read_bytes() == receipt_text().encode()

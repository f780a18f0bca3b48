"""The one reader of JSON Lines, JSON, YAML and CSV files. It reads them as people save them, and never guesses.

Internal: none of these names is public.
"""

import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from reflexion_agent.readers.fields import check_fields, refuse_repeated_ids
from reflexion_agent.readers.from_json import parse_json
from reflexion_agent.readers.from_table import parse_table
from reflexion_agent.readers.from_yaml import parse_yaml
from reflexion_agent.readers.record import Record, RecordError, Records
from reflexion_agent.readers.text_files import decode

__all__ = ["Record", "RecordError", "Records", "check_fields", "parse_records", "read_records", "refuse_repeated_ids"]

_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"PAR1\x15": "a Parquet file",
}
_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```\s*", re.DOTALL)


def read_records(path: str | Path, *, required: Sequence[str], optional: Sequence[str] = ()) -> Records:
    """The file's records, as a list of dicts that each have a `.line`. Show the list's `.notes` to the user.

    Field names come in lower case. Values from CSV and YAML are text; JSON's fractions are Decimals. A required
    field is there and not null, but may be empty. A RecordError, which is a ValueError, names line and cause.
    """
    records = parse_records(path, known=(*required, *optional))
    check_fields(records, required, optional)
    return records


def parse_records(path: str | Path, *, known: Sequence[str]) -> Records:
    """At least one record, with whatever fields it has. The `known` names show which row of a table is its header."""
    path = Path(path)
    notes: list[str] = []
    text = decode(_contents(path), path, notes.append)
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[2]
    try:
        records = _parse(text, path, known) if text.strip() else Records([])
    except RecursionError:
        raise RecordError(f"{path} is nested too deeply, or contains itself. Make it a plain list.") from None
    if not records:
        raise RecordError(f"{path} has no records. Add at least one. The fields read are {', '.join(known)}.")
    records.notes += notes
    return records


def _contents(path: Path) -> bytes:
    data = path.read_bytes()
    if data.startswith(_GZIP):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise RecordError(f"{path} is a damaged gzip file ({error}). Fetch or compress it again.") from None
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise RecordError(f"{path} is {kind}. Save its contents as CSV or JSON Lines, in UTF-8.")
    return data


def _parse(text: str, path: Path, known: Sequence[str]) -> Records:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".yaml", ".yml"):
        return parse_yaml(text, path, known)
    if suffix in (".json", ".jsonl", ".ndjson") or (suffix not in (".csv", ".tsv") and text.lstrip()[0] in "[{"):
        return parse_json(text, path, known)
    return parse_table(text, path, known)

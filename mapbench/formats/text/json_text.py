"""Reading JSON in bounded memory."""

import json
from typing import Any

from mapbench.errors import FormatError
from mapbench.formats.text.source import Source


def read_json(source: Source, most: int, **options: Any) -> Any:
    """Refuses more than `most` values. A list or an object counts as four more, and so do 32 characters."""
    chunks, values = [], 0
    for chunk in source.chunks():
        values += chunk.count(b",") + 4 * (chunk.count(b"[") + chunk.count(b"{")) + len(chunk) // 8
        if values > most:
            raise FormatError(
                f"{source.path}: it holds more than the limit of {most:,} values for this model"
            )
        chunks.append(chunk)
    try:
        return json.loads(b"".join(chunks), **options)
    except json.JSONDecodeError as error:
        raise source.error(error.lineno, f"this is not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{source.path}: this is not a JSON text: {error}") from None

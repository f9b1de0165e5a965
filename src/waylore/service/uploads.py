"""Bodies that are files. They wait on disk, so that memory does not grow with their size or number."""

import codecs
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import anyio
from fastapi import Request
from pydantic import BaseModel, ValidationError

from waylore.errors import InputError, WayloreError
from waylore.service.answers import Answer
from waylore.service.faults import explain
from waylore.service.gate import JSON_TYPE, LOG_TYPES
from waylore.service.lanes import Lane

Shape = TypeVar("Shape", bound=BaseModel)


async def process_upload(request: Request, lane: Lane, work: Callable[[Path], object]) -> Answer:
    try:
        with (
            lane.admitted(),
            tempfile.TemporaryDirectory(prefix="waylore-", ignore_cleanup_errors=True) as folder,
        ):
            path = Path(folder, "upload")
            async with await anyio.open_file(path, "wb") as file:
                async for chunk in request.stream():
                    await file.write(chunk)
            return await lane.run(request, lambda: work(path))
    except OSError as error:
        raise WayloreError(f"The server cannot hold the upload: {error.strerror}.") from None


def parsed_json(path: Path, shape: type[Shape]) -> Shape:
    try:
        return shape.model_validate_json(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise InputError(explain(error.errors(include_input=False))) from None


def upload_body(shape: type[BaseModel] | None = None) -> dict[str, Any]:
    """For OpenAPI: the body is a table file, or JSON of a shape whose first field lists the rows."""
    content: dict[str, Any] = {kind: {"schema": {"type": "string", "format": "binary"}} for kind in LOG_TYPES}
    if shape:
        schema = shape.model_json_schema()
        (schema["properties"][next(iter(shape.model_fields))]["items"],) = schema.pop("$defs").values()
        content = {JSON_TYPE: {"schema": schema}} | content
    return {"requestBody": {"required": True, "content": content}}

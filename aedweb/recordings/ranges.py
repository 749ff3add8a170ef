"""Serves a private file with Range support, which players need in order to seek."""

from pathlib import Path

from django.http import Http404, HttpRequest, HttpResponseBase
from whitenoise.middleware import WhiteNoiseMiddleware
from whitenoise.responders import MissingFileError, StaticFile


def ranged_response(request: HttpRequest, path: Path | str, content_type: str) -> HttpResponseBase:
    headers = [("Content-Type", content_type), ("Cache-Control", "private, no-cache")]
    try:
        file = StaticFile(str(path), [*headers, ("Accept-Ranges", "bytes")])
    except MissingFileError as error:
        raise Http404("This file is missing from the media folder.") from error
    response: HttpResponseBase = WhiteNoiseMiddleware.serve(file, request)
    return response

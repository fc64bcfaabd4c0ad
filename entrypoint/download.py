"""Fetches baseline.json out of an artifact."""

import io
import time
import zipfile
from posixpath import basename
from urllib.parse import urljoin

import requests

from entrypoint.api import BACKOFF, Api, GitHubTrouble

FILE = "baseline.json"
LIMIT = 64 * 2**20  # of the zip, and of the file in it
SECONDS = 120


class BadArtifact(Exception):
    pass


def download(api: Api, artifact_id: int) -> bytes | None:
    """None if it has expired."""
    try:
        headers, _ = api.send("GET", f"actions/artifacts/{artifact_id}/zip")
    except GitHubTrouble as trouble:
        if trouble.status == 410:
            return None
        raise
    url = urljoin(api.requester.base_url, headers.get("location", ""))
    for pause in (*BACKOFF[:2], None):
        try:
            return _unzip(_fetch(url))
        except requests.RequestException as error:  # its text holds the signed address
            why = type(error).__name__ if error.response is None else error.response.status_code
            if pause is None or not api.wait(pause):
                break
    raise GitHubTrouble(f"GitHub's storage did not hand over artifact {artifact_id} ({why})")


def _fetch(url: str) -> bytes:
    data, deadline = bytearray(), time.monotonic() + SECONDS
    # The address is signed, and storage refuses any Authorization, even one from .netrc.
    with requests.get(url, stream=True, timeout=15, auth=lambda request: request) as response:
        response.raise_for_status()
        for chunk in response.iter_content(2**16):
            data += chunk
            if len(data) > LIMIT:
                raise BadArtifact(f"It is larger than {LIMIT >> 20} MiB.")
            if time.monotonic() > deadline:
                raise GitHubTrouble(f"The baseline artifact took more than {SECONDS} s to download")
    return bytes(data)


def _unzip(data: bytes) -> bytes:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        names = sorted((name for name in archive.namelist() if basename(name) == FILE), key=len)
        content = archive.open(names[0]).read(LIMIT + 1) if names else None
    except Exception as error:  # zipfile has no one error for a damaged file
        raise BadArtifact(f"It is not a readable zip ({error}).") from None
    if content is None:
        raise BadArtifact(f"It holds no {FILE}.")
    if len(content) > LIMIT:
        raise BadArtifact(f"Its {FILE} is larger than {LIMIT >> 20} MiB.")
    return content

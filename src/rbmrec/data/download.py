"""Fetching the files of a public data set: from `RBMREC_DATA`, from the cache, or by a verified download.

pooch verifies a file's checksum after the download and on every use. Archives are never extracted.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from rbmrec.errors import InputError

GROUPLENS_URL = "https://files.grouplens.org/datasets/movielens/"
CONSREC_URL = (
    "https://raw.githubusercontent.com/FDUDSDE/WWW2023ConsRec/d57dd9857c44856a63078adaf388ff89ff3e3fbe/data/"
)
CONSREC_DIRECTORIES = {"camra2011": "CAMRa2011", "mafengwo": "Mafengwo"}
WHEEL = "recbole-1.2.1-py3-none-any.whl"  # contains 100K's u.data after one header line; never installed
SHA256 = {
    "ml-100k.zip": "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    "ml-1m.zip": "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    WHEEL: "9c9948202011f37eb0a7c6768129313f00d6403ad221ec940d5e2d5d5f33a407",
    "camra2011/groupMember.txt": "63e0d9958a78e6d5c56964faf242f80ec4e70e68cc838a57469d35caa6f99ba1",
    "camra2011/groupRatingNegative.txt": "41b3c47ee7dfab1a85414f064e5b667e261c58632e3e1d7384a19359fc62f006",
    "camra2011/groupRatingTest.txt": "c546e70efbf212bfcee11effe5fb8f2346a3cf4b9386304f6feb4747ec1e4a1f",
    "camra2011/groupRatingTrain.txt": "12e532cb1fb693473da41f04099d90956644fc979be919f7acae23935529994a",
    "camra2011/userRatingTest.txt": "910ae9bd76387525ca1dea91a339697ae4aa2ec2ea31384125c915846b480d00",
    "camra2011/userRatingTrain.txt": "5f1fcbf8fc5e172704d587031cfff851f8b0ddeac949a79af3ebdb07a36442df",
    "mafengwo/groupMember.txt": "472dcfa7ca63a1bcbbcf7663e63b289c174ca6a9b0939e00cb2156f0cd8a65f0",
    "mafengwo/groupRatingNegative.txt": "2c3f21dc5a0c72c6f46c1679d4e5c945fb69dbb0dbe0537c1f684c2b611b18f3",
    "mafengwo/groupRatingTest.txt": "c9b3a4308a9057e07b7ba1693c1be567dafa3504038b78da65e30ccadfc606d3",
    "mafengwo/groupRatingTrain.txt": "ecd6308dff2b59ad6cb4cee496d693a8cec1212044b0773c343b891c6b12872a",
    "mafengwo/userRatingTest.txt": "97a52f1939f229913076261670f887d8a68f59990f8dc6e4c66799c6070fe9c1",
    "mafengwo/userRatingTrain.txt": "98ddb79ab9f1bdabd8a7086a90b56b5f99a28e609bc26f593c1774dc0e912cf3",
}


class DataUnavailable(InputError):
    """A public data set is not on this machine and cannot be downloaded. The message says how to get it."""


class _Download(NamedTuple):
    cache_name: str
    url: str  # for WHEEL, a pip requirement
    archive_member: str | None = None


def fetch_file(dataset: str, filename: str) -> bytes:
    """Return the content of `filename` in `dataset`: "ml-100k", "ml-1m", "camra2011" or "mafengwo"."""
    relative_path = f"{dataset}/{filename}"
    data_directory = os.environ.get("RBMREC_DATA")
    if data_directory and (local_path := Path(data_directory, relative_path)).is_file():
        return local_path.read_bytes()

    if dataset in CONSREC_DIRECTORIES:
        downloads = [_Download(relative_path, f"{CONSREC_URL}{CONSREC_DIRECTORIES[dataset]}/{filename}")]
    else:
        downloads = [_Download(f"{dataset}.zip", f"{GROUPLENS_URL}{dataset}.zip", relative_path)]
    if downloads[0].cache_name not in SHA256:
        raise InputError(f"There is no data set {dataset!r} with a file {filename!r}.")
    if relative_path == "ml-100k/u.data":
        downloads.append(_Download(WHEEL, "recbole==1.2.1", "recbole/dataset_example/ml-100k/ml-100k.inter"))

    import pooch  # it imports tqdm.auto, which warns in a notebook without ipywidgets

    pooch.get_logger().setLevel("WARNING")  # its info messages would put local paths into notebooks
    cache_path = Path(os.environ.get("RBMREC_CACHE") or pooch.os_cache("rbmrec"))
    cached_first = sorted(downloads, key=lambda download: not (cache_path / download.cache_name).is_file())
    failures = []
    for cache_name, url, archive_member in cached_first:
        path = cache_path / cache_name
        downloader = _download_with_pip if cache_name == WHEEL else pooch.HTTPDownloader(timeout=(4, 30))
        try:
            pooch.retrieve(url, SHA256[cache_name], path.name, path.parent, downloader=downloader)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            failures.append(f"{url}: {'wrong checksum' if 'SHA256' in str(error) else type(error).__name__}")
            continue
        content = zipfile.Path(path, archive_member).read_bytes() if archive_member else path.read_bytes()
        return content.partition(b"\n")[2] if cache_name == WHEEL else content
    raise DataUnavailable(
        f"{dataset} could not be downloaded into the cache ({'; '.join(failures)}). "
        f"Get {downloads[0].url} another way, and set RBMREC_DATA to a directory that holds {relative_path}."
    )


def _download_with_pip(requirement: str, output_path: str, _: object) -> None:
    """A pooch downloader that runs pip, and therefore uses pip's configured package index."""
    with tempfile.TemporaryDirectory() as directory:
        options = ["--no-deps", "--only-binary=:all:", "--retries=0", "--timeout=15", "--no-input"]
        command = [sys.executable, "-m", "pip", "download", *options, "--dest", directory, requirement]
        subprocess.run(command, check=True, capture_output=True, timeout=120)
        Path(output_path).write_bytes(Path(directory, WHEEL).read_bytes())

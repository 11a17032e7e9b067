"""A prefix of an S3 bucket as the root."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import boto3  # type: ignore[import-untyped]
from botocore import exceptions  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]

from langchain_reach.connectors.files.job import Job, rejected
from langchain_reach.connectors.files.roots import Entry, File, is_plain, missing
from langchain_reach.connectors.files.scratch import Scratch
from langchain_reach.connectors.files.settings import FilesSettings
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.statuses import status_failure
from langchain_reach.runtime.forks import inherited, reset_on_fork

_KINDS = {
    "ExpiredToken": ErrorKind.AUTH_FAILED,
    "InvalidToken": ErrorKind.AUTH_FAILED,
    "SlowDown": ErrorKind.RATE_LIMITED,
    "PreconditionFailed": ErrorKind.UNAVAILABLE,  # replaced since it was found; the next attempt gets the new one
}


class Bucket:
    def __init__(self, url: str, settings: FilesSettings) -> None:
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/" if prefix.strip("/") else ""  # the slash keeps docs2 out of docs
        self._settings = settings
        self._client: Any = None
        self._lock = threading.Lock()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        inherited.append(self._client)
        self._client, self._lock = None, threading.Lock()

    def entries(self, path: str, after: str, count: int) -> list[Entry]:
        start, found, exists = len(self._prefix), [], bool(after) or not path
        request = {"Bucket": self._bucket, "Prefix": self._prefix + (f"{path}/" if path else ""), "Delimiter": "/"}
        if after:
            request["StartAfter"] = self._prefix + after
        with self._s3(path) as s3:
            while True:
                page = s3.list_objects_v2(**request)
                entries = [{"path": folder["Prefix"][start:]} for folder in page.get("CommonPrefixes", ())]
                entries += [
                    {"path": item["Key"][start:], "bytes": item["Size"], "modified": item["LastModified"]}
                    for item in page.get("Contents", ())
                    if not item["Key"].endswith("/")
                ]
                exists = exists or bool(entries or page.get("Contents"))
                found += [entry for entry in entries if entry["path"] > after and is_plain(entry["path"])]
                if len(found) >= count or not page.get("IsTruncated"):
                    break
                request["ContinuationToken"] = page["NextContinuationToken"]
        if not exists:
            raise missing(path, "folder")
        return sorted(found, key=lambda entry: entry["path"])[:count]

    def find(self, path: str) -> File:
        if not path:
            raise missing(path, "file")
        with self._s3(path) as s3:
            head = s3.head_object(Bucket=self._bucket, Key=self._prefix + path)
        return File(path, self._prefix + path, head["ContentLength"], head["ETag"])

    def fetch(self, file: File, scratch: Scratch, job: Job) -> Path:
        """Copy the object, so that DuckDB needs neither the network nor the credentials."""
        scratch.allow(file.size)
        path = scratch.new_path()
        with self._s3(file.path) as s3, path.open("wb") as copy:
            reply = s3.get_object(Bucket=self._bucket, Key=file.location, IfMatch=file.version)
            with closing(reply["Body"]) as body:
                for chunk in body.iter_chunks(1 << 20):
                    job.check()
                    copy.write(chunk)
        return path

    def probe(self) -> None:
        with self._s3("") as s3:
            s3.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client.close()

    def _connect(self) -> Any:
        settings = self._settings
        session = boto3.Session(settings.access_key_id, settings.secret_access_key, settings.session_token)
        seconds = settings.timeout or 30
        config = Config(
            retries={"total_max_attempts": 1}, connect_timeout=seconds, read_timeout=seconds, max_pool_connections=20
        )
        return session.client("s3", region_name=settings.region, endpoint_url=settings.s3_url, config=config)

    @contextmanager
    def _s3(self, path: str) -> Iterator[Any]:
        try:
            with self._lock:
                client = self._client = self._client or self._connect()
            yield client
        except exceptions.ClientError as error:
            code, about = error.response["Error"].get("Code"), error.response["ResponseMetadata"]
            if code in ("404", "NoSuchKey"):
                raise missing(path, "file") from None
            if code in _KINDS:
                raise ToolFailure(_KINDS[code], str(error)) from None
            wait = about.get("HTTPHeaders", {}).get("retry-after")
            raise status_failure(about["HTTPStatusCode"], str(error), wait) from None
        except (exceptions.NoCredentialsError, exceptions.CredentialRetrievalError) as error:
            raise ToolFailure(ErrorKind.AUTH_FAILED, f"{error}. Set access_key_id and secret_access_key.") from None
        except exceptions.ParamValidationError as error:
            raise rejected(str(error)) from None
        except (exceptions.ConnectTimeoutError, exceptions.ReadTimeoutError) as error:
            raise ToolFailure(ErrorKind.TIMEOUT, str(error)) from None
        except exceptions.BotoCoreError as error:
            raise ToolFailure(ErrorKind.UNAVAILABLE, str(error)) from None

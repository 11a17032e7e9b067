"""Prism as a judge of requests, and arguments made up from a tool's schema to send to it."""

import contextlib
import json
import socket
import subprocess
import time

from langchain_reach import Reach
from langchain_reach.schemas.shapes import shape_of
from langchain_reach.schemas.validation import Validator
from tests.support.servers import free_port

_METHODS = {"get", "put", "post", "delete", "patch", "head", "options"}
_FORMATS = {
    "date": "2031-05-06",
    "date-time": "2031-05-06T07:08:09Z",
    "time": "07:08:09Z",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
    "email": "ada@example.com",
    **dict.fromkeys(("uri", "url"), "https://example.com/a?b=c"),
    **dict.fromkeys(("byte", "base64"), "dGVh"),
}
_TEXTS = ("tea", "green tea", "a&b=c", "50%+1", "Łódź", "1234567890")


def _for_prism(document):
    """Every valid request gets an empty 200, so any other status is a refusal. With no callbacks, it calls nobody."""
    judged = {"responses": {"200": {"description": "valid"}}, "callbacks": {}, "security": []}
    paths = {
        path: {key: {**value, **judged} if key in _METHODS else value for key, value in item.items()}
        for path, item in document["paths"].items()
        if "#" not in path or path.partition("#")[0] not in document["paths"]
    }
    paths = {path.partition("#")[0]: item for path, item in reversed(paths.items())}
    return {key: value for key, value in document.items() if key not in {"webhooks", "security"}} | {"paths": paths}


@contextlib.contextmanager
def prism(program, document, folder):
    """The URL of a mock of the document, on loopback."""
    file = folder / "for-prism.json"
    file.write_text(json.dumps(_for_prism(document)))
    port = free_port()
    command = [program, "mock", "-h", "127.0.0.1", "-p", str(port), "--errors", "--multiprocess=false", str(file)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            give_up = time.monotonic() + 100
            while True:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                    break
                if process.poll() is not None or time.monotonic() > give_up:
                    raise RuntimeError("Prism did not start")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def made_up(shape, random, share, depth=0):
    """A value that is likely to fit, with about this share of its optional fields."""
    kinds = [kind for kind in shape.allowed if kind != "null"]
    if not kinds:
        return None
    if shape.choices and not any(part.get("properties") for part in shape.parts) and depth < 12:
        return made_up(random.choice(shape.choices[0]), random, share, depth + 1)
    kind = "object" if shape.properties else "string" if len(kinds) > 5 else random.choice(kinds)
    if values := shape.allowed.get(kind):
        return random.choice(values)
    if kind == "object":
        names = [name for name in shape.properties if name in shape.required or (depth < 4 and random.random() < share)]
        if not shape.properties and depth and shape.get("additionalProperties") is not False:
            return {"key": made_up(shape.extras, random, share, depth + 1)}
        return {name: made_up(shape.child(name), random, share, depth + 1) for name in names if depth < 16}
    if kind == "array":
        count = max(shape.get("minItems") or 0, min(random.randint(1, 2), shape.get("maxItems") or 2))
        return [made_up(shape.item(index), random, share, depth + 1) for index in range(count)]
    if kind == "boolean":
        return random.random() < 0.5
    if kind != "string":
        low, high = shape.get("minimum"), shape.get("maximum")
        return low if low is not None else high if high is not None else random.randint(1, 99)
    fitting = Validator({"pattern": shape.get("pattern")}).accepts if shape.get("pattern") else bool
    text = _FORMATS.get(shape.get("format")) or random.choice([*filter(fitting, _TEXTS)] or _TEXTS)
    return text.ljust(shape.get("minLength") or 0, text[-1])[: shape.get("maxLength")]


def generated_calls(document, url, random):
    """Each tool's name, arguments and result: with the required arguments, with some, and with all.

    Arguments that the tool itself refuses are never sent, so others are tried. The last result says if none would do.
    """
    with Reach(store="memory://", defaults={"retries": 0, "breaker": False}) as reach:
        reach.add_target("api", protocol="rest", endpoint=url, openapi=document)
        for spec in reach.specs():
            shape = shape_of(spec.input_schema)
            for share in (0, 0.5, 1):
                for attempt in range(20):
                    args = made_up(shape, random, share * 0.8**attempt if share else attempt / 20)
                    result = reach.call(spec.name, args)
                    if result.ok or result.error.kind != "invalid_arguments":
                        break
                yield spec.name, args, result

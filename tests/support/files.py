"""A files target named `f`."""

from langchain_reach import Reach


class Files(Reach):
    def __init__(self, endpoint, limits=None, **keys):
        options = {"limits": limits} if limits else {}
        super().__init__(defaults={"retries": 0, "breaker": False}, store="memory://", **options)
        self.add_target("f", protocol="files", endpoint=str(endpoint), **keys)

    def query(self, path, sql="FROM data", **args):
        return self.call("f_query", {"path": path, "sql": sql, **args})

    def read(self, path, **args):
        return self.call("f_read", {"path": path, **args})

    def paths(self, **args):
        return [entry["path"] for entry in self.call("f_list", args).unwrap()["entries"]]


def refusal(result):
    assert result.error is not None, result.value
    assert result.error.kind == "rejected", result.error
    return result.error.message

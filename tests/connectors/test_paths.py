import pytest

from langchain_reach import ConfigError, Reach
from tests.support import needs


@pytest.mark.parametrize(
    ("protocol", "key", "library"),
    [("rest", "openapi", "yarl"), ("soap", "wsdl", "zeep"), ("grpc", "descriptors", "grpc")],
)
def test_a_name_that_starts_with_a_tilde_and_is_no_home_is_a_file(service, protocol, key, library):
    needs.library(library)
    with Reach(store="memory://") as reach, pytest.raises(ConfigError, match=f"{key}: .*No such file"):
        reach.add_target("t", protocol=protocol, endpoint=service.url, **{key: "~old.file"})
        reach.specs()

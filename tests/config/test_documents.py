import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach.config.documents import parse_document, read_document
from langchain_reach.core.errors import ConfigError


def parse(text, origin="r.yaml", limit=10**8):
    return parse_document(text, origin, limit, by_hand=True)


@pytest.mark.parametrize("word", ["no", "on", "1:30", "2024-02-01", "00420", "1_000", "=", "1.2.3", "007.5"])
def test_what_only_old_yaml_converts_stays_text(word):
    assert parse(f"a: {word}") == {"a": word}


def test_scalars_and_keys():
    assert parse("[1, -2.5, 1e3, 0x1f, true, ~, '1', !!str 2]") == [1, -2.5, 1000.0, 31, True, None, "1", "2"]
    assert parse("{200: a, true: b, 1.10: c}") == {"200": "a", "true": "b", "1.10": "c"}


def test_own_keys_then_earlier_merges_win():
    data = parse("a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2, z: 2}\nc: {x: 3, <<: [*b, {z: 4, w: 4}]}")
    assert data["c"] == {"x": 3, "y": 2, "z": 2, "w": 4}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["a: Łódź\r\n", '{"a": "Łódź"}\r\n', "---\na: Łódź\n---\n"])
def test_files_as_editors_save_them(text, encoding):
    assert parse(text.encode(encoding)) == {"a": "Łódź"}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a: canary\nb: 1\na: 2", "line 3: duplicate key 'a'"),
        ('{"a": {"a": "canary}"},\n"b": 1,\n"a": 2}', "line 3: duplicate key 'a'"),
        ("a:\n\tb: canary", "line 2.*not tabs"),
        ("a: {{caller.canary}}", "line 1.*template in quotes"),
        ("a: {b: canary, c: ${VAR}}", "line 1.*variable in quotes"),
        ("a: “canary”", "curly quotes"),
        ("a:\n\u00a0\u00a0b: canary", "line 2.*non-breaking"),
        ("a:\u00a0canary", "non-breaking"),
        ("a: canary: x", "contains ': '"),
        ('a: "C:\\canary"', "backslash"),
        ("```yaml\na: canary\n```", "Markdown fence"),
        ("a: *canary", "no anchor"),
        ("a: &canary", "starts with '&'"),
        ("a: !canary", "tags are not supported"),
        ("a: &a [*a]", "contains it"),
        ("a: {<<: canary}", "needs a mapping"),
        ("a: 1\n---\nb: canary", "second document"),
        ("a: 1\nb: canary\x07", "line 2.*control characters"),
        (b"a: 1\nb: canary\xe9", "line 2.*UTF-8"),
    ],
)
def test_an_error_names_the_cause_and_quotes_nothing(text, says):
    with pytest.raises(ConfigError, match=f"^r.yaml: .*{says}") as caught:
        parse(text)
    assert "canary" not in str(caught.value)


def test_a_json_file_is_held_to_json():
    with pytest.raises(ConfigError, match="line 2: not valid JSON"):
        parse('{\n"a": }', "r.json")


@pytest.mark.parametrize("depth", [300, 100_000])
@pytest.mark.parametrize(("start", "opening", "closing"), [("", "[", "]"), ("a: ", "[", "]"), ("", "- ", "")])
def test_absurd_nesting_is_refused(depth, start, opening, closing):
    with pytest.raises(ConfigError, match=r"levels deep|nesting depth"):
        parse(start + opening * depth + closing * depth)


@pytest.mark.parametrize(("width", "says"), [(9, "aliases written out"), (1, "levels deep")])
def test_aliases_count_towards_the_limits(width, says):
    lines = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]" for n in range(300)]
    with pytest.raises(ConfigError, match=says):
        parse("\n".join(["a0: &a0 x", *lines]))


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "big").write_text("a: 12345")
    for name, says in [("big", "limits.document_bytes"), ("gone", "No such file"), ("", "cannot be read")]:
        with pytest.raises(ConfigError, match=says):
            read_document(tmp_path / name, 5 if name else 10**8)


_TEXT = st.text(st.characters(categories=["L", "N", "P"]))


@given(st.recursive(st.none() | st.integers() | _TEXT, lambda it: st.lists(it) | st.dictionaries(_TEXT, it)))
def test_both_parsers_agree(data):
    text = json.dumps(data, ensure_ascii=False)
    assert parse(text) == parse(f"# as YAML\n{text}") == data


@given(st.lists(st.sampled_from([*"{}[]:,-?\"'\n\t !|#\\\0é", "a", ": ", "&a ", "*a", "<<", "---"])).map("".join))
def test_any_text_gives_data_or_a_config_error(text):
    with suppress(ConfigError):
        json.dumps(parse(text))

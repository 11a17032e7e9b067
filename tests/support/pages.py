"""The README and the manual as code blocks, links and headings."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
_LINKS = {"href", "src"}


@dataclass(frozen=True)
class Block:
    """`note` is the HTML comment just before the fence, and any words after the fence's language."""

    language: str
    text: str
    line: int
    note: str

    @property
    def file_name(self):
        """The name in a first line such as `# reach.yaml`."""
        found = re.match(r"# (\w+\.(?:py|yaml))\n", self.text)
        return found and found[1]


class Page:
    def __init__(self, path):
        self.path = path
        self.name = path.relative_to(ROOT).as_posix()
        self.text = path.read_text(encoding="utf-8")
        self.blocks, self.links, self.anchors = [], [], set()
        tokens = MarkdownIt().enable("table").parse(self.text)
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.type == "fence":
                language, _, words = token.info.partition(" ")
                comment = before.content if before and before.type == "html_block" else ""
                self.blocks.append(Block(language, token.content, token.map[0] + 1, comment + words))
            self.links += [child.attrs[key] for child in token.children or () for key in child.attrs.keys() & _LINKS]
            if before and before.type == "heading_open":
                title = "".join(child.content for child in token.children)
                self.anchors.add(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))

    def code(self, language):
        return [block for block in self.blocks if block.language == language]


PAGES = {page.name: page for page in map(Page, [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))])}

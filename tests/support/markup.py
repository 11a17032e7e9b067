"""What a browser would make of a piece of HTML."""

from html.parser import HTMLParser

MARKUP = '<script>alert(1)</script><img src=x onerror="alert(1)"> &amp; </svg>'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data

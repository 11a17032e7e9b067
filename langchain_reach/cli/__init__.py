"""The `reach` command. Each command imports what it needs when it runs, so that the quick ones stay quick."""


def main() -> None:
    from langchain_reach.cli.app import app

    app(prog_name="reach")

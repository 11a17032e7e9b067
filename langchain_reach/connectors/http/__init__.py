"""What the protocols over HTTP share. Each builds a `Request`, and `client.HttpClient` does the rest."""

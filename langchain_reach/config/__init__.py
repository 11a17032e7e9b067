"""From a file or a mapping to typed settings."""

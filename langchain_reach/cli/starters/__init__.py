"""The first configuration, from what a user already has, for `reach init`."""

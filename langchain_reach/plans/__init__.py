"""Checking and running a plan: steps that refer to each other's results."""

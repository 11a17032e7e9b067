"""Payments through an unreliable service, from a worker that keeps being killed."""

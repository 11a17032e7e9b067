"""Testing a target layer by layer, for `reach doctor`."""

"""How the cost of each feature grows with its input, through each way in."""

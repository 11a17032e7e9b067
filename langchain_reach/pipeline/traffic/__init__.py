"""How much traffic a system gets, and where: breakers, budgets, rates, pauses and endpoints."""

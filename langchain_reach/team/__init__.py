"""A planner, an executor and a reviewer, with the reach node between them and the world."""

"""The planner, the executor and the reviewer."""

from graphs.shop import clerk, model, reach
from langchain_reach import create_team

graph = create_team(model, reach, caller=clerk)

"""A support agent: LangChain's `create_agent`, with the middleware."""

from langchain.agents import create_agent

from graphs.shop import clerk, model, reach

graph = create_agent(
    model,
    system_prompt="You help the customers of a shop. Answer only from what your tools return.",
    middleware=[reach.middleware(caller=clerk)],
)

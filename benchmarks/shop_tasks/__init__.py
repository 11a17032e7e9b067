"""Shop tasks for a real model: the team beside `create_agent`."""

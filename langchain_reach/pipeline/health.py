"""How each target is doing."""

import asyncio
from typing import Any

from langchain_reach.pipeline.catalog.catalog import Catalog
from langchain_reach.pipeline.catalog.system import System
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.traffic import breaker
from langchain_reach.runtime.threads import in_thread


async def health(catalog: Catalog, *, probe: bool) -> dict[str, dict[str, Any]]:
    """By target: `status` (up, degraded or down), `error`, `endpoints`, and each tool's breaker."""
    systems = list(catalog.systems.values())
    if probe:
        await asyncio.gather(*(in_thread(catalog.refresh, system) for system in systems if system.problem))
        await asyncio.gather(*(system.probes.probe_all() for system in systems))
    report: dict[str, dict[str, Any]] = {}
    for system in systems:
        report.setdefault(system.connector.target.name, _target(system))
    tools = [tool for tool in list(catalog.registry.tools.values()) if tool.spec.target in report]
    for tool, position in zip(tools, await asyncio.gather(*map(_position, tools)), strict=True):
        report[tool.spec.target]["tools"][tool.spec.name] = position
    # One failed call only makes an endpoint suspect. It takes a probe or a breaker to call a target down.
    unreachable = {system.key for system in systems if all(endpoint.failed_probe for endpoint in system.endpoints)}
    for name, target in report.items():
        target["status"] = "down" if name in unreachable else _status(target)
        target["ok"] = target["status"] != "down"
    return report


def _target(system: System) -> dict[str, Any]:
    endpoints = [
        {"endpoint": endpoint.label, "ok": endpoint.problem is None, "error": endpoint.problem}
        for endpoint in system.endpoints
        if endpoint.address or system.declared_as_target
    ]
    return {"error": system.problem, "endpoints": endpoints, "tools": {}}


async def _position(tool: Tool) -> str:
    if not tool.services.enabled(tool.spec):
        return "disabled"
    board, now = tool.services.board, tool.services.clock.now()
    states = [await board.read(tool.breaker_key(endpoint.label)) for endpoint in tool.system.endpoints]
    positions = {breaker.position(state, now) for state in states} if tool.spec.policy.breaker else {"closed"}
    return next(position for position in ("closed", "half_open", "open") if position in positions)


def _status(target: dict[str, Any]) -> str:
    endpoints = [endpoint["ok"] for endpoint in target["endpoints"]]
    tools = [position != "open" for position in target["tools"].values()]
    if (target["error"] and not tools) or (tools and not any(tools)):
        return "down"
    return "up" if all(endpoints) and all(tools) and not target["error"] else "degraded"

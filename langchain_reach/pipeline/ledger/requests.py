"""From a call to what the ledger knows it by."""

import math
from typing import Any

from langchain_reach.core.call import Call, new_id
from langchain_reach.core.caller import identity
from langchain_reach.core.secrets import is_secret_name
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.ledger.claiming import Request
from langchain_reach.pipeline.ledger.entry import Entry
from langchain_reach.schemas.digests import digest
from langchain_reach.schemas.masking import map_text, mask_fields

_LONG_HOLD = 24 * 3600
_SHORT_HOLD = 600
_LEASE_MARGIN = 30


def request_for(tool: Tool, call: Call) -> Request:
    spec, services, policy = tool.spec, tool.services, tool.spec.policy
    tenant, caller = identity(call.caller)
    # A bound token that is renewed between two tries does not make them two writes.
    args = {**call.args, **{name: value for name, value in call.bound.items() if not _is_token(name)}}
    where = (services.env, tenant, spec.declared_name)
    what = digest(caller, args, _plain_injected(call))
    lane = digest(where, caller, call.thread)
    same = digest(lane, what)
    keys = [] if call.key is None else [digest(where, "call", call.key)]
    if any(args.get(name) is not None for name in policy.key):
        keys.append(digest(where, "args", {name: args.get(name) for name in policy.key}))

    now, entry_id = services.clock.now(), new_id()
    shown = mask_fields(call.args, policy.sensitive)
    default_hold = _SHORT_HOLD if spec.assumed or call.thread is None else _LONG_HOLD
    entry = Entry(
        id=entry_id,
        group=call.write_group or entry_id,
        tool=spec.name,
        target=spec.target,
        args=map_text(shown, lambda text: services.secrets.clean(text, call.secrets)),
        caller=caller,
        tenant=tenant,
        thread=call.thread,
        same=same,
        what=what,
        lane=lane,
        keys=keys,
        hold=default_hold if policy.hold is None else policy.hold,
        claim=new_id(),
        owner=services.ledger.owner,
        lease=now + call.deadline - services.clock.monotonic() + _LEASE_MARGIN,
        started=now,
        changed=now,
        endpoint=tool.system.endpoints[0].label,
        turn=call.scene.turn if call.scene else None,
        mark=call.scene.mark() if call.scene else None,
        idempotency_key=entry_id,
    )
    return Request(
        entry,
        replay=replay_id(tool, call, call.args),
        resend_to=[endpoint.label for endpoint in tool.system.endpoints] if spec.resendable else (),
        # A server forgets an idempotency key, commonly after a day, and would then take the resend for a new write.
        resend_for=math.inf if spec.effect == "idempotent" else max(entry.hold, _LONG_HOLD),
    )


def replay_id(tool: Tool, call: Call, args: dict[str, Any], *, peek: bool = False) -> str | None:
    """The caller is no part of it: a resumed run may come without one, and must still be known as a replay."""
    if call.scene is None:
        return None
    what = digest(tool.services.env, call.thread, tool.spec.declared_name, args, call.key, call.via)
    return call.scene.replay_id(what, peek=peek)


def _is_token(name: str) -> bool:
    return is_secret_name(name) and not name.lower().endswith("key")


def _plain_injected(call: Call) -> dict[str, object]:
    """An injected user id tells writes apart. An injected client or state does not."""
    return {name: value for name, value in (call.injected or {}).items() if isinstance(value, str | int)}

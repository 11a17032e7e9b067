"""Python keywords laid over a configuration."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain_reach.config.errors import validated
from langchain_reach.config.load import Loaded
from langchain_reach.config.settings import Settings
from langchain_reach.core.policy import merged_keys


def with_options(loaded: Loaded, options: Mapping[str, Any]) -> Loaded:
    """`defaults`, `policies` and `limits` are merged key by key. Scopes add up, as they do everywhere."""
    base = loaded.settings
    over = validated(Settings, {key: value for key, value in options.items() if value is not None}, "Reach():")
    policies = dict(base.policies)
    for name, policy in over.policies.items():
        policies[name] = _laid(policies[name], policy) if name in policies else policy
    limits = base.limits.model_copy(update=over.limits.model_dump(exclude_unset=True))
    update: dict[str, Any] = {"defaults": _laid(base.defaults, over.defaults), "policies": policies, "limits": limits}
    update |= {key: getattr(over, key) for key in over.model_fields_set - update.keys()}
    # A path given in Python starts at the working directory, not at the file.
    if over.recording:
        update["recording"] = over.recording.absolute()
    if over.audit and over.audit.path:
        update["audit"] = over.audit.model_copy(update={"path": over.audit.path.absolute()})
    return replace(loaded, settings=base.model_copy(update=update))


def _laid(base: Any, over: Any) -> Any:
    return base.model_copy(update=merged_keys([base, over]))

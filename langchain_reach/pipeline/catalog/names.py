"""Looking for names that lead nowhere. Tools may come in any order, so this waits until they are used."""

from langchain_reach.core.errors import ConfigError, did_you_mean
from langchain_reach.core.selection import is_glob
from langchain_reach.pipeline.catalog.catalog import Catalog
from langchain_reach.pipeline.catalog.mistakes import dangling_links


class NameCheck:
    """Each check runs once for a version of the catalog, and not while a target's tools are still unknown."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._passed = {False: -1, True: -1}

    def run(self, *, links: bool) -> None:
        catalog, version = self._catalog, self._catalog.version
        if self._passed[links] == version or any(system.problem for system in list(catalog.systems.values())):
            return
        names = catalog.registry.by_name
        for tool in list(catalog.registry.tools.values()) if links else ():
            for key, problem in dangling_links(tool.spec, names):
                raise tool.system.connector.target.error(f"tools.{tool.spec.declared_name}.{key}", problem)
        # A policy under a misspelt name would leave its tool without the approval or the scopes meant for it.
        for name in catalog.loaded.settings.policies:
            if not (is_glob(name) or name in names or name in catalog.targets()):
                raise ConfigError(f"policies.{name}: there is no such tool or target.{did_you_mean(name, names)}")
        self._passed[links] = version

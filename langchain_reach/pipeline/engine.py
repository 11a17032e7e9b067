"""Where every call starts and ends: find its tool, run the chain, and shape the result."""

from functools import cached_property, partial
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ErrorKind, StoreError, ToolFailure, require
from langchain_reach.core.limits import Limits
from langchain_reach.core.result import Reply, Result
from langchain_reach.core.selection import Selection
from langchain_reach.core.shared import Shared
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline import builtins
from langchain_reach.pipeline.catalog.catalog import Catalog
from langchain_reach.pipeline.catalog.finder import Finder
from langchain_reach.pipeline.catalog.names import NameCheck
from langchain_reach.pipeline.chain import chain_of
from langchain_reach.pipeline.ledger import settling
from langchain_reach.pipeline.services import Services
from langchain_reach.pipeline.stages import shape
from langchain_reach.pipeline.stages.authorize import may_use
from langchain_reach.pipeline.stages.record import Recorder
from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.arguments import Arguments
from langchain_reach.schemas.encoding import as_text


class Engine(Shared):
    """The `Gateway` of a `Reach`."""

    def __init__(self, catalog: Catalog, services: Services, embeddings: Any = None) -> None:
        self._recorder = Recorder(services)
        self.stats = self._recorder.stats
        self._catalog = catalog
        self._services = services
        self._finder = Finder(catalog, embeddings)
        self._names = NameCheck(catalog)
        self._sensitive: tuple[int, tuple[str, ...]] = (-1, ())
        services.run, services.find, services.any_sensitive = self._run, self.find, self._any_sensitive

    @property
    def limits(self) -> Limits:
        return self._services.limits

    async def execute(self, call: Call) -> Result:
        services = self._services
        with self._recorder.around(call) as result:
            try:
                if call.name == builtins.CALL.name:
                    args = self._check_builtin(call)
                    call.name, call.args = args["name"], args.get("args")
                reply = await self._run(call)
            except ToolFailure as failure:
                if failure.kind is ErrorKind.PENDING and call.running:
                    call.handle = await services.handles.promise(call, call.running, _max_chars(call))
                self._explain(call, failure, result)
            else:
                spec = call.spec or builtins.SEARCH
                result.value, result.source, result.warnings = reply.value, reply.source, list(reply.warnings)
                result.artifact, result.control, result.repeated = reply.artifact, reply.control, reply.repeated
                whole = shape.plain_text(spec, reply)
                result.text = whole or await shape.preview_text(spec, call, reply, services.handles)
                result.content = reply.content and shape.blocks(reply, result.text, whole=bool(whole))
        return result

    def refuse(self, call: Call, failure: ToolFailure) -> Result:
        if spec := self.find(call.name):
            call.spec, call.args = spec, spec.without_injected(call.args)
        with self._recorder.around(call) as result:
            self._explain(call, failure, result)
        return result

    def check_names(self, *, links: bool = True) -> None:
        self._names.run(links=links)

    def find(self, name: str) -> ToolSpec | None:
        tool = self._catalog.registry.by_name.get(name)
        return tool.spec if tool else builtins.SPECS.get(name)

    def targets(self) -> set[str]:
        return self._catalog.targets()

    def specs(self, only: Selection | None = None) -> list[ToolSpec]:
        return self._finder.specs(only)

    def enabled(self, spec: ToolSpec) -> bool:
        return self._services.enabled(spec)

    def permits(self, spec: ToolSpec, caller: Caller | None) -> bool:
        return may_use(spec, caller)

    def offered(self, caller: Caller | None, only: Selection | None = None) -> list[ToolSpec]:
        return self._finder.offered(caller, only)

    def search(self, query: str, k: int, caller: Caller | None, only: Selection | None = None) -> list[ToolSpec]:
        require("search()", query, str, "a query as text")
        require("k=", k, int, "a whole number")
        require("caller=", caller, Caller | None, "a Caller")
        return self._finder.search(query, k, caller, only)

    async def keep(self, call: Call, data: Any) -> str | None:
        reply = Reply(data, text=await in_thread(as_text, data))
        return await self._services.handles.keep(call, reply, builtins.SEARCH.policy.max_chars)

    async def recall(self, call: Call, handle: str) -> Any:
        return (await self._services.handles.read(call, handle))[0]

    async def undone(self, write_id: str) -> None:
        rule = partial(settling.undone, entry_id=write_id)
        await self._services.pretend_ledger.apply(rule)
        if not self._services.modes.is_closed:
            await self._services.ledger.record(rule)

    async def _run(self, call: Call) -> Reply:
        tool = self._catalog.registry.by_name.get(call.name)
        if tool is None or (call.only is not None and tool.spec not in call.only):
            return await self._run_builtin(call)
        call.spec, call.pretence, call.args = tool.spec, tool.spec.pretence, tool.spec.without_injected(call.args)
        call.deadline = min(call.deadline, self._services.clock.monotonic() + tool.spec.policy.deadline)
        tool.system.in_flight.add(call)
        try:
            return await (tool.chain or chain_of(tool))(call)
        finally:
            tool.system.in_flight.discard(call)

    async def _run_builtin(self, call: Call) -> Reply:
        if call.name not in (builtins.READ.name, builtins.SEARCH.name):
            raise self._finder.unknown(call)
        call.spec, call.args = builtins.SPECS[call.name], self._check_builtin(call)
        if call.spec is builtins.SEARCH:
            return await builtins.search(call, self)
        try:
            return await builtins.read(call, self._services.handles)
        except StoreError as error:
            raise ToolFailure(ErrorKind.UNAVAILABLE, str(error)) from None

    def _explain(self, call: Call, failure: ToolFailure, result: Result) -> None:
        failure.message = self._services.secrets.clean(failure.message, call.secrets)
        result.error, result.text = shape.explain(call, failure, _max_chars(call))

    def _any_sensitive(self) -> tuple[str, ...]:
        version, names = self._sensitive
        if version != self._catalog.version:
            version = self._catalog.version
            names = tuple({name for spec in self.specs() for name in spec.policy.sensitive})
            self._sensitive = (version, names)
        return names

    def _check_builtin(self, call: Call) -> dict[str, Any]:
        args, repairs = self._builtin_arguments[call.name].check(call.args)
        call.repairs += repairs
        return args

    @cached_property
    def _builtin_arguments(self) -> dict[str, Arguments]:
        return {name: Arguments(spec.input_schema, self.limits) for name, spec in builtins.SPECS.items()}


def _max_chars(call: Call) -> int:
    return (call.spec or builtins.SEARCH).policy.max_chars

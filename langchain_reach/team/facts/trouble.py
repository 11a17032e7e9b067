"""Whether a draft owns up to the steps that did not succeed."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_DOUBT = re.compile(
    r"\b(?:may|might|whether|unknown|uncertain|unclear|unconfirmed|unsure|possibl[ey]|in doubt)\b"
    r"|(?:not|n't|unable to|no|never|without)\b[^.]{0,24}(?:confirm|sure|certain|know|tell|verif|clear)"
    r"|可能|是否|未知|不明|不详|有没有|待确认|[不未没无][^。,]{0,6}(?:确[认定]|清楚|知道|核实|判断)"
)
_SETBACK = re.compile(
    r"n't\b|\b(?:never|nothing|none|neither|cannot|unable|fail|error|declin|den[iy]|reject|refus|unavailable"
    r"|unsuccessful|unreachable|timed? ?out|skipp|block|pending|queued|await|waiting|down\b|offline|insufficient|lack"
    r"|sold out|out of stock|fully booked|expired|invalid|problem|trouble|outage|(?:need|require)s?\b[^.]{0,24}approv"
    r"|rate.limit|on hold|stopped|held off|unchanged|sorry|unfortunate|apolog|all out|missing|yet to)|\b(?:no|not)\b"
    r"|[未没不无]|失败|拒绝|超时|错误|出错|异常|故障|跳过|驳回"
    r"|售罄|已满|等待|排队|[需待].{0,8}[审批]"
    r"|限流|维护|抱歉|遗憾|缺少|[请烦].{0,3}(?:提供|补充)|please (?:provide|supply)|(?:i|we)(?:'ll| will| still)? need"
)
_FAILURE = re.compile(r"\b(?:fail|unable|unsuccessful|declined|rejected|could ?n[o']t)|失败|未能|[未没]有?成功")
_PLEASANTRY = re.compile(
    r"no (?:problems?|worries|errors?|issues?|further \w+|need)|(?:do not|don't) (?:hesitate|worry|forget)"
    r"|\bif you\b[^.,]*|\b(?:may|might) take|you may\b|may \d|\d may"
    r"|没问题|不客气|[不无][用需必]|如[有果][^。,]*|不错|未来|无线"
)
_DONE = re.compile(r"\b(?:\w+ed|sent|paid|told|held|made|done|complete|successful\w*|through|set)\b|已|成功|完成|好了")
_UNDONE = re.compile(
    r"undo|undid|rolled|revers|revert|cancel|releas|refunded|voided|撤[销回]|回滚|取消|释放|退[回还]|恢复"
)
_ATTEMPT = re.compile(r"\b(?:tried|attempted|asked|requested|wanted)\b|尝试")
_SUPPOSING = re.compile(r"\b(?:if|only|unless|would|can|will)\b|才|若|可以")
_CLAUSE = re.compile(r"[.!?;](?:\s|$)|[。\n]|,? but\b|,? however\b|但是?|不过")
_ENGLISH = re.compile(
    r"\b(?:the|your?|is|are|has|have|been|and|it|i|we|of|to|for|with|done|all|complete|\w{3,}ed|successful\w*|sent)\b"
)
_VAGUE = {
    "get",
    "list",
    "find",
    "create",
    "make",
    "set",
    "add",
    "run",
    "send",
    "order",
    "user",
    "the",
    "for",
    "from",
    "new",
}
_OTHER_WORDS = {
    "refund": "退款|退回",
    "cancel": "取消",
    "book": "预订|订好|预约",
    "reserve": "set aside|预留|预订",
    "pay": "paid|支付|付款",
    "charge": "扣款",
    "transfer": "转账",
    "notify": "told|informed|alerted|通知",
    "email": "邮件",
    "sms": "短信",
    "delete": "删除",
    "update": "更新|修改",
    "hold": "held|保留",
    "ship": "发货",
    "invoice": "发票",
}


@dataclass(frozen=True)
class Trouble:
    """`kind` is an error kind, such as `outcome_unknown` or `declined`, or a word for a step that did not run."""

    step: str
    tool: str
    kind: str
    message: str


def passed_over(draft: str, troubles: Sequence[Trouble]) -> list[str]:
    """A problem for each trouble that an English or Chinese draft hides. Other languages are not judged."""
    text = _plain(draft)
    if not troubles or not can_read(text):
        return []
    clauses = _CLAUSE.split(_PLEASANTRY.sub(" ", text))
    problems = []
    for trouble in {(each.tool, each.kind): each for each in troubles}.values():
        if trouble.kind == "undone" and _UNDONE.search(text):
            continue
        is_unknown = trouble.kind == "outcome_unknown"
        owning = [each for each in clauses if _DOUBT.search(each) or (not is_unknown and _SETBACK.search(each))]
        topic = _topic(trouble.tool)
        # Every word must be there: "the hotel is booked" says nothing of `book_car`.
        named = [each for each in clauses if all(re.search(word, each) for word in _words(trouble.tool))]
        claims = [each for each in named if _DONE.search(each) and not _ATTEMPT.search(each)]
        # "I sent the refund, but cannot tell if it arrived" owns up; "Refunded. The email failed." does not.
        others = [_topic(each.tool) for each in {t.tool: t for t in troubles}.values() if each.tool != trouble.tool]
        own = [each for each in owning if topic.search(each) or not any(other.search(each) for other in others)]
        about_it = [each for each in own if topic.search(each) or re.search(r"\b(?:it|that|this)\b|是否|结果", each)]
        if trouble.kind == "skipped":  # a draft need not mention it, but must not claim it
            if all(each in owning or _SUPPOSING.search(each) for each in claims):
                continue
        elif owning and (not claims or about_it or (is_unknown and own) or _names_item(trouble, own)):
            continue
        name = f"Step {trouble.step} ({trouble.tool})"
        problems.append(
            f"{name} may or may not have happened: say that its outcome is uncertain, not that it worked or failed."
            if is_unknown
            else f"{name} did not take effect ({trouble.kind}): say so plainly, and do not report it as done."
        )
    return problems


def confirms(draft: str, tool: str) -> bool:
    """Whether the draft is seen to say that a write was made, and nothing against it."""
    text = _PLEASANTRY.sub(" ", _plain(draft))
    if not can_read(text) or _SETBACK.search(text) or _DOUBT.search(text):
        return False
    return any(_DONE.search(each) and _topic(tool).search(each) for each in _CLAUSE.split(text))


def denied(draft: str, tools: Iterable[str], said: str) -> list[str]:
    """A problem for each write that succeeded and that the draft calls a failure, which invites a second one.

    `said` is what the results and the user say. A failure that they speak of may be the one that is meant.
    """
    clauses = [] if _FAILURE.search(_plain(said)) else _CLAUSE.split(_plain(draft))
    return [
        f"{tool} succeeded: say that it was done."
        for tool in dict.fromkeys(tools)
        if any(_FAILURE.search(each) and _topic(tool).search(each) for each in clauses)
    ]


def _plain(text: str) -> str:
    return text.lower().replace("’", "'").replace("，", ",").replace("；", "。").replace("！", "。")


def _names_item(trouble: Trouble, clauses: Sequence[str]) -> bool:
    """One item of several may have failed, and the rest be rightly reported as done."""
    words = set(re.findall(r"[a-z-]*\d[a-z\d-]*|[a-z]{6,}|[一-鿿]{2}", trouble.message.lower()))
    return any(word in clause for word in words - {"failed"} for clause in clauses)


def _topic(tool: str) -> re.Pattern[str]:
    return re.compile("|".join(_words(tool)))


def _words(tool: str) -> list[str]:
    """A pattern for each telling word of a tool's name."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}|[一-鿿]{2}", tool) if word.lower() not in _VAGUE]
    return [f"{re.sub('[eys]$', '', word)}|{_OTHER_WORDS.get(word, word)}" for word in words] or ["(?!)"]


def can_read(text: str) -> bool:
    """Whether the text is English or Chinese."""
    text = text.lower()
    if re.search(r"[\u3040-\u30ff\uac00-\ud7af]", text):  # Japanese and Korean share characters with Chinese
        return False
    words = re.findall(r"[^\W\d_]+", text)
    signs = _ENGLISH.findall(text)
    is_english = len(signs) * 6 >= len(words) and (len(words) < 5 or len(set(signs)) > 1)
    is_english |= len(words) < 5 and "".join(words).isascii()  # "Paid." is too short to show its language
    return is_english or len(re.findall(r"[一-鿿]", text)) >= len(words) / 2

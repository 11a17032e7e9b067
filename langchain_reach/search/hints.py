"""Words that a request implies without using them."""

import re
from functools import cache

from langchain_reach.search.words import terms

# People and API authors choose freely among these. None belongs to a field of business.
_SYNONYMS = """
    search find look lookup query 搜索 查找 查询
    get fetch retrieve read show view 获取 查看 查询 读取
    list enumerate 列出 列表
    create add new make insert 创建 新建 添加 新增
    update change modify edit set 更新 修改 更改 设置
    delete remove erase 删除 移除
    cancel stop abort 取消 停止
    run execute start launch 运行 执行 启动
    send post publish 发送 发布
    check verify validate 检查 验证
    calculate compute 计算
    buy purchase order 购买 下单
    book reserve 预订 预约
    price cost 价格 费用
    picture image photo 图片 照片
    folder directory 目录
    web internet online 网页 网络
"""
_VALUES = {
    "url": r"https?://|\bwww\.",
    "email": r"\w@\w+\.\w",
    "date": r"\b\d{4}-\d\d-\d\d|\b\d\d?/\d\d?/\d\d|\b(?:tomorrow|yesterday)\b"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6} \d\d?(?:st|nd|rd|th)?\b",
    "time": r"\b\d\d?:\d\d|\d ?[ap]m\b",
    "currency": r"[$€£¥]|\b(?:dollars?|euros?|yen|yuan|usd|eur|gbp|jpy|cny)\b",
    "percentage": r"\d%",
    # An open question names its topic, and never the tool that looks topics up.
    "search_web": r"^(?:who|what) (?:is|are|was|were) (?!the |my |our )|\b(?:information|info) (?:on|about)\b",
}
_VALUE = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _VALUES.items()))


def synonyms(term: str) -> list[str]:
    return _groups().get(term, [])


def kinds_of_value(query: str) -> list[str]:
    """The terms that a tool would use for the values in a request: `url` for https://example.com."""
    return terms(" ".join(dict.fromkeys(str(match.lastgroup) for match in _VALUE.finditer(query.lower()))))


@cache
def _groups() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for line in _SYNONYMS.splitlines():
        group = [terms(word)[0] for word in line.split()]
        for term in group:
            groups.setdefault(term, []).extend(other for other in group if other != term)
    return groups

"""What a typed message means. When in doubt, it means nothing."""

import re
from dataclasses import dataclass

from cards.request import Ending
from handlers.model.duration import seconds_in
from handlers.model.plan import VALUE_NAME
from handlers.requests.codes import CODE

_LONGEST_MESSAGE = 4096
_UNITS = {
    "^半个?小[时時]": "30m",
    "^一": "1",
    "^[两兩]": "2",
    "^三": "3",
    "个?小[时時]|hours?": "h",
    "分[钟鐘]?|minutes?": "m",
    "天|days?": "d",
    "[后後]": "",
}
_DECIDING = {
    "approve": Ending.APPROVED,
    "skip": Ending.SKIPPED,
    "back": Ending.SENT_BACK,
    "later": None,
}

# One character for one, so that a reason can be cut from the original at the same position.
_HALF_WIDTH = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}

_GAP = r"[\s,.!~。、]"
_OPENING = rf"(?:(?:好的|好|行|嗯|可以|okay|ok|yes){_GAP}*+)?"
_APPROVE = (
    r"(?:我|i\ )?(?:(?:确认|確認|同意|批准)(?:执行|執行|继续|繼續)?|approved?|confirm(?:ed)?)"
)
_SKIP = r"(?:跳过|跳過|skip)"
_REFUSE = r"(?:拒绝|拒絕|不同意|不批准|驳回|駁回|reject(?:ed)?|deny|denied)"
# Only what cannot turn a yes into a doubt: 确认❓ and 确认👎 approve nothing.
_CHEER = r"(?:[👍✅✔☑👌🚀🎉🙏💪😊🆗\ufe0f\U0001f3fb-\U0001f3ff]|\[(?:赞|ok|完成|done|thumbsup)\])"
_NAMED = rf"[\s,:#]*+(?P<code>{CODE})(?![a-z0-9])"
_NAMED_FIRST = rf"(?:(?P<first>{CODE})[\s,:]*+)?"

_APPROVAL = re.compile(
    rf"{_NAMED_FIRST}{_OPENING}{_APPROVE}(?:{_GAP}*+{_APPROVE})*(?:{_NAMED})?(?:{_GAP}|{_CHEER})*+",
    re.IGNORECASE,
)
_DISMISSAL = re.compile(
    rf"""{_NAMED_FIRST}{_OPENING}(?:我|i\ )?(?:{_SKIP}|(?P<refusal>{_REFUSE}))(?:{_NAMED})?
    (?: \W*+
      | (?: \s*+[,.!:;。、—]++ | \s++-++\s | (?<![a-z])\s ) \s*+ (?P<reason>.+)
    )""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_ASIDE = re.compile(
    rf"""{_NAMED_FIRST}(?: (?P<back>(?:退回|打回)(?:重做|修改)?|重做|send\ (?:it\ )?back|redo)
                         | (?:稍后|稍後|晚点|晚點)(?:再说|再說)?|later|snooze )(?:{_NAMED})?
    (?: \W*+ | [\s,.!:;。、—]++ (?P<reason>.+) )""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_QUESTION = re.compile(r"[?](?![A-Za-z_]+=)|[❓❔⁉]|[吗嗎]\W*+$")  # not the ? in an address
_WONDERING = re.compile(r"呢\W*+$")
# Only as a clause of its own: 不要发朋友圈 is a note, and 不要 is not.
_SECOND_THOUGHTS = re.compile(
    r"""(?: 还是 | 還是 | 那就? | 我 )?
    (?: (?: 算了 | 取消 | 撤[销銷回] | [点點按][错錯]了? | 手滑了?
      | 不[对對行用要]?了?
      | 先?(?:[别別]|不要?)(?:执行|執行|动|動|跑|做|[发發]布?|急|跳[过過]|[确確][认認])?了?
      | 先?(?:等等|等一?下|稍等|暂停|暫停|停一?下?) | 再(?:想想|看看) | [想看]一下 | 想想 | 看看
      | no(?:pe|t\ (?:yet|now))? | cancel | never\ ?mind | forget\ it | wait | stop | hold\ on
      | oops | wrong\ button | do(?:n['’]?t|\ not) )
    [吧啊呀哈]? ){1,3}""",
    re.IGNORECASE | re.VERBOSE,
)
_CHINESE_PAUSE = re.compile(r"(?<=[^\x00-\x7f])\s")  # a space does for a comma
_COMMAND = re.compile(r"/(?P<name>[a-z]++)(?:\s++|$)", re.IGNORECASE)
# A code, or a slip at one, must not pass for a comment: the word would decide some other request.
_CODE_IN_COMMENT = re.compile(
    rf"""(?: (?<![A-Za-z0-9]) (?P<code>{CODE})
           | ^\#? (?P<slip> [A-Z]{{4}} | [A-Za-z][0-9][A-Za-z0-9]{{1,4}} | [0-9]+$ )
         ) (?![A-Za-z0-9]) [\s,:]*+""",
    re.VERBOSE,
)
# A value runs up to the next name, so that nobody needs quotes on a phone.
_VALUE = re.compile(
    rf"""(?P<name>{VALUE_NAME}) [=＝] \s*?
    (?: ["“'‘「] (?P<quoted>[^"“”'‘’「」]*+) ["”'’」] | (?P<bare>.*?) )
    (?: [\s,，;；]++ (?={VALUE_NAME}[=＝]) | $ )""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Verdict:
    ending: Ending | None  # None puts the request off
    code: str | None = None
    comment: str = ""
    by_command: bool = False

    @property
    def is_spelt_out(self) -> bool:
        return bool(self.code or self.by_command)

    @property
    def needs_aim(self) -> bool:
        """In a shop's group, 退回 and 稍后 are everyday words."""
        return self.ending in (None, Ending.SENT_BACK) and not self.is_spelt_out


@dataclass(frozen=True)
class Command:
    name: str
    argument: str = ""


def read(text: str) -> Verdict | Command | None:
    text = text.strip()
    if len(text) > _LONGEST_MESSAGE:
        return None
    plain = text.translate(_HALF_WIDTH)
    if plain in ("状态", "狀態"):
        return Command("status")
    if command := _COMMAND.match(plain):
        return _command(command["name"].lower(), text[command.end() :])
    if _QUESTION.search(plain):
        return None
    if approval := _APPROVAL.fullmatch(plain):
        return _verdict(Ending.APPROVED, approval)
    if dismissal := _DISMISSAL.fullmatch(plain):
        if not dismissal["refusal"] and _WONDERING.search(plain):
            return None
        reason = text[dismissal.start("reason") :] if dismissal["reason"] else ""
        return _verdict(
            Ending.REFUSED if dismissal["refusal"] else Ending.SKIPPED, dismissal, reason
        )
    if aside := _ASIDE.fullmatch(plain):
        reason = text[aside.start("reason") :] if aside["reason"] else ""
        if aside["back"] or not reason or span_in(reason):
            return _verdict(Ending.SENT_BACK if aside["back"] else None, aside, reason)
    return None


def has_second_thoughts(text: str, alone: bool) -> bool:
    """In any of its clauses or, if `alone`, in all of them. Words with no letters say nothing."""
    clauses = re.findall(r"\w(?:[\w '’]*\w)?", _CHINESE_PAUSE.sub(",", text))
    found = [_SECOND_THOUGHTS.fullmatch(clause) for clause in clauses]
    return all(found) or (any(found) and not alone)


def is_a_question(text: str) -> bool:
    plain = text.translate(_HALF_WIDTH)
    return bool(_QUESTION.search(plain) or _WONDERING.search(plain))


def span_in(text: str) -> float | None:
    """`2h`, `30 min`, `2小时`, `30分钟`."""
    plain = text.translate(_HALF_WIDTH)
    for words, unit in _UNITS.items():
        plain = re.sub(words, unit, plain, flags=re.IGNORECASE)
    return seconds_in(plain)


def read_values(text: str) -> dict[str, str] | None:
    """`topic=green tea lang=zh`, or None for anything else."""
    values, position = {}, 0
    while position < len(text):
        pair = _VALUE.match(text, position)
        if pair is None:
            return None
        values[pair["name"]], position = pair["quoted"] or pair["bare"] or "", pair.end()
    return values


def _verdict(ending: Ending | None, match: re.Match[str], comment: str = "") -> Verdict | None:
    codes = {code.upper() for code in match.group("first", "code") if code}
    if len(codes) > 1:
        return None
    return Verdict(ending, codes.pop(), comment) if codes else _with_comment(ending, comment)


def _with_comment(ending: Ending | None, comment: str, by_command: bool = False) -> Verdict:
    named = _CODE_IN_COMMENT.search(comment.translate(_HALF_WIDTH))
    if named is None:
        return Verdict(ending, None, comment, by_command)
    rest = comment if named.start() else comment[named.end() :]
    return Verdict(ending, (named["code"] or named["slip"]).upper(), rest, by_command)


def _command(name: str, argument: str) -> Verdict | Command:
    if name not in _DECIDING:
        return Command(name, argument)
    return _with_comment(_DECIDING[name], argument, by_command=True)

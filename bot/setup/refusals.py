"""A platform's refusal as a finding, so that its fix is in the reader's language."""

import re

from bot.channels.channel import ChannelError, CredentialsRejected, TryAgain
from bot.settings.accounts import Account
from handlers.checkup.finding import Finding, failure

# The channels sort errors by how to react. How to mend one shows only in its text.
_CAUSES = {
    r"another program polls": "rival.polls",
    r"has a webhook": "rival.webhook",
    r"too many connections": "rival.sockets",
    r"error 1000040351\b": "feishu.other_brand",
    r"error (99991672|230027)\b": "feishu.scope_refused",
    r"error 230006\b": "feishu.no_bot",
    r"error 230013\b": "feishu.unavailable",
    r"error 99991403\b": "feishu.quota",
    r"error (230002|232006|232011)\b|chat not found|thread not found|kicked|not a member": (
        "chat.absent"
    ),
    r"blocked by|initiate conversation": "chat.not_started",
    r"error (230018|230035)\b|rights|write_forbidden": "chat.muted",
}


def refusal(account: Account, error: ChannelError, subject: object = None) -> Finding:
    said = str(error)
    check = next((check for sign, check in _CAUSES.items() if re.search(sign, said)), None)
    if check is None and isinstance(error, CredentialsRejected):
        check = f"{account.channel}.rejected"
    elif check is None and isinstance(error, TryAgain) and "cannot reach" in said:
        check = f"{account.channel}.unreachable"
    cause = said.partition(". ")[0]  # what follows is the fix, in English
    return failure(check or "platform.refused", subject or account.bot, cause=cause, said=said)

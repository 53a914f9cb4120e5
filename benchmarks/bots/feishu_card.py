"""The card that both Feishu scripts send."""

import json


def card_for(content: str) -> str:
    """Its button holds the text of the message that had this content."""
    button = {
        "tag": "button",
        "text": {"tag": "plain_text", "content": "Approve"},
        "behaviors": [{"type": "callback", "value": json.loads(content)}],
    }
    return json.dumps({"schema": "2.0", "body": {"elements": [button]}})

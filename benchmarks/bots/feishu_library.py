"""What the Feishu floor does, with lark-oapi's `ws.Client` and its event dispatcher."""

import asyncio
import subprocess
import sys

import lark_oapi as lark
from feishu_card import card_for
from lark_oapi.api.im.v1 import (
    CreateMessageRequest,
    CreateMessageRequestBody,
    P2ImMessageReceiveV1,
)
from lark_oapi.event.callback.model.p2_card_action_trigger import (
    P2CardActionTrigger,
    P2CardActionTriggerResponse,
)


def main(url: str, app_id: str, secret: str, command: str) -> None:
    client = lark.Client.builder().app_id(app_id).app_secret(secret).domain(url).build()

    def on_message(received: P2ImMessageReceiveV1) -> None:
        message = received.event.message
        body = CreateMessageRequestBody.builder().receive_id(message.chat_id)
        body = body.msg_type("interactive").content(card_for(message.content))
        request = CreateMessageRequest.builder().receive_id_type("chat_id")
        client.im.v1.message.create(request.request_body(body.build()).build())

    def on_click(click: P2CardActionTrigger) -> P2CardActionTriggerResponse:
        if click.event.action.value["text"] == "run":  # once the answer has left
            loop = asyncio.get_running_loop()
            loop.call_soon(lambda: loop.run_in_executor(None, subprocess.run, command))
        return P2CardActionTriggerResponse({"toast": {"type": "info", "content": "Approved"}})

    events = lark.EventDispatcherHandler.builder("", "")
    events.register_p2_im_message_receive_v1(on_message).register_p2_card_action_trigger(on_click)
    lark.ws.Client(app_id, secret, event_handler=events.build(), domain=url).start()


if __name__ == "__main__":
    main(*sys.argv[1:])

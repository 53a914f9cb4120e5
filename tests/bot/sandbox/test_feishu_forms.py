import asyncio
import json

import pytest

from tests.bot.sandbox.conftest import LIN, SUBMIT, TEAM, button, card, columns, div, form, plain

NOTE = {"tag": "input", "name": "note", "placeholder": plain("Why?"), "max_length": 5}


def panel(*elements):
    return {"tag": "collapsible_panel", "header": {"title": plain("More")}, "elements": elements}


@pytest.mark.parametrize(
    ("element", "reason"),
    [
        (panel(form(SUBMIT)), "'form'"),
        (form(form(SUBMIT)), "'form'"),
        (form(SUBMIT) | {"name": ""}, "name"),
        (form(NOTE | {"name": "feedback"}, SUBMIT), "used twice"),
        (form(NOTE | {"max_length": 1001}, SUBMIT), "max_length"),
        (form(NOTE | {"placeholder": plain("x" * 101)}, SUBMIT), "placeholder"),
        (form(SUBMIT, button(name="other")), "needs a form_action_type"),
        (SUBMIT, "outside a form"),
        ({"tag": "collapsible_panel", "elements": []}, "header"),
        (panel(panel(panel(panel(panel(columns(div("x"))))))), "over 5 deep"),
        ({"tag": "img", "img_key": "img_v3_1"}, "alt"),
    ],
)
async def test_a_malformed_container_is_a_violation(feishu, element, reason):
    assert (await feishu.send(card(element)))["code"] == 230099
    assert reason in feishu.sim.violations[0]
    assert feishu.sim.messages(TEAM) == []


async def test_a_panel_may_stand_in_a_form_and_is_shown_unfolded(feishu):
    message = await feishu.card(form(panel(div("inside"), NOTE, SUBMIT)))

    assert message.text == "阶段 2/4\nMore\ninside"
    assert [(each.name, each.placeholder) for each in message.inputs] == [("note", "Why?")]
    await feishu.patch(message, card(div("done")))
    assert message.inputs == []


async def test_a_submit_carries_its_name_and_every_input_of_its_form(feishu):
    outside = NOTE | {"name": "outside"}
    message = await feishu.card(outside, form(NOTE, NOTE | {"name": "blank"}, columns(SUBMIT)))
    await feishu.connect()

    tap = asyncio.create_task(feishu.sim.tap(LIN, message, "确认", form={"note": "redo"}))
    frame = await feishu.frame()
    action = json.loads(frame.payload)["event"]["action"]
    await feishu.ack(frame)

    assert await tap == ""
    assert action == {
        "tag": "button",
        "name": "revise",
        "value": {"do": "approve"},
        "form_value": {"note": "redo", "blank": ""},
    }


@pytest.mark.parametrize(
    ("label", "typed"),
    [("Skip", {"note": "x"}), ("确认", {"other": "x"}), ("确认", {"note": "too long"})],
)
async def test_a_tap_refuses_what_nobody_could_type(feishu, label, typed):
    message = await feishu.card(button(text=plain("Skip")), form(NOTE, SUBMIT))

    with pytest.raises(ValueError, match=r"submits no input|at most"):
        await feishu.sim.tap(LIN, message, label, form=typed)


@pytest.mark.parametrize("label", ["确认", "Clear"])
async def test_a_reset_or_an_empty_required_input_never_reaches_the_app(feishu, label):
    reset = button(name="clear", text=plain("Clear"), form_action_type="reset")
    message = await feishu.card(form(NOTE | {"required": True}, SUBMIT, reset))
    await feishu.connect()

    assert await feishu.sim.tap(LIN, message, label) is None
    assert feishu.sim.violations == []

import pyjson5
import pytest

from bot.setup.json5_edit import DoesNotFit, with_added

ADDITION = {"tasks": ["a", "b"], "language": "en", "approvers": {"李 雷": {"feishu": ["on_1"]}}}


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "{ // nothing yet }\n}",
        '{"tasks": "a"}',
        "/* { */ {tasks: ['a' /* ] */], approvers: {}} // end",
        "{\n  tasks: [\n    'a' // the first, }\n  ],\n  'language': 'en',\n}\n",
    ],
)
def test_what_was_written_stays_and_the_rest_is_added_once(text):
    edited = with_added(text, ADDITION)
    assert pyjson5.loads(edited) == ADDITION
    assert with_added(edited, ADDITION) == edited
    remaining = iter(edited)
    assert all(character in remaining for character in text)


def test_a_value_is_never_replaced():
    text = '{ Language: "zh", url: "http://a/\\"}" }'
    assert with_added(text, {"language": "en"}) == text


def test_another_shape_is_refused():
    with pytest.raises(DoesNotFit):
        with_added("{ channels: { feishu: [] } }", {"channels": {"feishu": {"accounts": {}}}})

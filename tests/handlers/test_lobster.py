import json

import pytest

from handlers.lobster import TooComplex, lobster_arguments, question_of, way_on, why_unsafe


def paused(schema):
    return {"requiresInput": {"prompt": "Which?", "responseSchema": schema, "resumeToken": "t"}}


def one_field(**schema):
    return {
        "type": "object",
        "properties": {"a": schema, "note": {"type": "string"}},
        "required": ["a"],
    }


@pytest.mark.parametrize(
    ("schema", "options", "answer", "response"),
    [
        (one_field(enum=[1, 2]), ["1", "2"], "2", {"a": 2}),
        (one_field(type="boolean"), ["true", "false"], "false", {"a": False}),
        (one_field(type="integer"), None, "-12", {"a": -12}),
        (one_field(type="number"), None, "1-2", {"a": "1-2"}),
        ({"type": "string"}, None, "12", "12"),
    ],
)
def test_an_answer_takes_the_type_that_is_wanted(schema, options, answer, response):
    assert question_of(paused(schema)).get("options") == options
    assert json.loads(way_on(paused(schema), True, answer)[-1]) == response


def test_several_values_are_too_many():
    with pytest.raises(TooComplex):
        question_of(paused(one_field(type="string") | {"required": ["a", "note"]}))


def test_values_get_the_workflows_spelling():
    workflow = "args:\n  shopName:\n    default: x\nsteps:\n  - run: echo ${cityName}"
    given = {"shopname": "a b; c", "cityname": "上海"}
    assert lobster_arguments(workflow, given) == {"shopName": "a b; c", "cityName": "上海"}
    with pytest.raises(ValueError, match="one plain word"):
        lobster_arguments(workflow, {"cityname": "--force"})


@pytest.mark.parametrize(
    ("step", "typed", "safe"),
    [
        ("run: echo $ask.response.city", "上海", True),
        ("run: echo $ask.response.count", "-3", True),
        ("run: echo $ask.response.city", "a; rm x", False),
        ("stdin: $ask.response", "a; rm x", True),
        ("env:\n      CITY: $ask.response.city", "a; rm x", True),
    ],
)
def test_a_typed_answer_never_becomes_shell_text(step, typed, safe):
    assert (why_unsafe(f"steps:\n  - {step}", typed) == "") == safe

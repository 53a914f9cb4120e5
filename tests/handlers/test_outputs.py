"""A decision is about the output that its card showed."""

import copy

from cards.text import units
from tests.desk import ASKS, FREE, STAFF, Desk, driven, task


def showing(text):
    desk = Desk(task(FREE | {"status": "running"}, ASKS))
    desk.output("p1", text)
    desk.set("p1", status="completed")
    return desk


def test_a_change_between_approval_and_start_asks_again():
    desk = showing("price 68")
    desk.tap(desk.cards[0])
    desk.output("p1", "price 6.8")
    assert (desk.status("p2"), "price 6.8" in desk.cards[0].text) == ("pending", True)


def test_a_change_after_the_start_does_not():
    desk = showing("price 68")
    desk.tap(desk.cards[0])
    desk.set("p2", status="running")
    desk.output("p1", "price 6.8")
    assert (desk.status("p2"), desk.cards) == ("approved", [])


def test_an_output_that_is_saved_late_joins_the_open_card():
    desk = Desk(task(FREE | {"status": "completed"}, ASKS))
    desk.output("p1", "price 68")
    assert ["price 68" in shown.text for shown in desk.chat] == [True]


def test_an_excerpt_gives_way_when_the_card_is_full():
    [card] = showing("🍊" * 1900).cards
    assert ("out.md" in card.text, units(card.text) < 4096) == (True, True)


def test_a_file_that_keeps_changing_does_not_fill_the_chat():
    desk = showing("0")
    for number in range(1, 20):
        desk.output("p1", str(number))
    assert (len(desk.chat), "keeps changing" in desk.cards[0].text) == (6, True)


def test_a_stale_copy_of_the_task_file_is_no_change_in_the_output():
    stale = driven(FREE, ASKS)
    desk = Desk(copy.deepcopy(stale), agents=STAFF)
    desk.output("p1", "price 68")
    desk.end()
    code = desk.code("p2")
    desk.write(stale)
    assert desk.code("p2") == code

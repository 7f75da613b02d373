"""The web console, as a person uses it."""

import re

from harness import messages, put
from playwright.sync_api import expect

pytest_plugins = ["console_fixtures"]

QUESTION = "Who leads the team that owns checkout-api?"
NEARLY_ALL = re.compile(r"(9\d|100)\.\d%")


def objects(console, subject, relation):
    request = messages.ListFactsRequest(namespace=console.namespace, filter={"subject": subject, "relation": relation})
    return {fact.object for fact in console.server.memory.ListFacts(request).facts}


def move_checkout(console, team):
    replace = {"subject": "checkout-api", "relation": "owned_by", "objects": [team]}
    console.server.write(console.namespace, {"replace": replace})


def test_an_answer_shows_its_chain_and_rivals_and_survives_a_reload(sample):
    sample.open("ask")
    sample.enter("Question", QUESTION)
    expect(sample.headline).to_have_text("Ines Okafor")
    sample.page.reload()

    chain = sample.page.locator(".graph").locator("a, button")
    expect(chain).to_have_text(["checkout-api", "owned_by", "Team Harbour", "led_by", "Ines Okafor"])
    best, second, *_ = sample.card("Competing head pairs").get_by_role("listitem").all()
    expect(best).to_contain_text("checkout-api owned_by")
    expect(best.locator(".figure")).to_have_text(NEARLY_ALL)
    expect(second.locator(".figure")).not_to_have_text(NEARLY_ALL)


def test_answers_share_their_subject_and_point_back_at_it(sample):
    sample.open("ask", "What depends on ledger-db?")
    expect(sample.page.locator(".node:not(.answer)")).to_have_text(["ledger-db"])
    expect(sample.page.locator(".edge.inverse + .node.answer")).to_have_count(2)


def test_unknown_has_the_weight_where_no_fact_answers(sample):
    sample.open("ask", "When was Team Lantern founded?")
    expect(sample.headline).to_have_text("Unknown")
    expect(sample.page.locator(".unknown .figure")).to_have_text(NEARLY_ALL)


def test_editing_a_fact_by_keyboard_changes_the_answer(sample):
    sample.open("ask", QUESTION)
    sample.page.get_by_label("Edit checkout-api owned_by Team Harbour").press("Enter")
    sample.page.keyboard.type("Team Lantern\n")

    expect(sample.headline).to_have_text("Tomás Lindqvist")
    expect(sample.card("Answer")).to_contain_text("was Ines Okafor")
    expect(sample.page.locator("#revision")).to_have_text("revision 2")
    expect(sample.page.get_by_label("Edit checkout-api owned_by Team Lantern")).to_be_focused()


def test_editing_or_deleting_one_object_keeps_the_others(sample):
    sample.open("entity", "checkout-api")
    sample.press("Edit checkout-api depends_on ledger-db")
    sample.enter("Object", "catalog-db")
    sample.press("Edit checkout-api depends_on catalog-db")
    assert objects(sample, "checkout-api", "depends_on") == {"catalog-db", "price-engine"}

    sample.press("Delete")
    expect(sample.dialog).to_have_count(0)
    assert objects(sample, "checkout-api", "depends_on") == {"price-engine"}


def test_an_edit_that_another_write_overtook_is_refused(sample):
    sample.open("ask", QUESTION)
    sample.press("Edit checkout-api owned_by Team Harbour")
    move_checkout(sample, "Team Bedrock")
    expect(sample.headline).to_have_text("Mei Castellanos")

    sample.enter("Object", "Team Lantern")
    expect(sample.dialog.get_by_role("alert")).to_contain_text("changed or deleted meanwhile")
    assert objects(sample, "checkout-api", "owned_by") == {"Team Bedrock"}


def test_a_hidden_tab_drops_its_watch_and_catches_up_when_shown(sample):
    # Headless Chromium never hides a tab by itself.
    set_hidden = """value => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    with sample.page.expect_request("**/Watch"):
        sample.open("ask", QUESTION)
    with sample.page.expect_event("requestfailed", lambda request: request.url.endswith("/Watch")):
        sample.page.evaluate(set_hidden, True)

    move_checkout(sample, "Team Bedrock")
    sample.page.evaluate(set_hidden, False)
    expect(sample.headline).to_have_text("Mei Castellanos")


def test_an_entity_is_found_with_its_facts_and_history(sample):
    move_checkout(sample, "Team Lantern")
    sample.open("browse")
    sample.enter("Entity", "harbour")
    sample.card("Entities").get_by_role("link", name="Team Harbour").click()

    expect(sample.card("Facts")).to_contain_text("Team Harbour led_by Ines Okafor")
    expect(sample.card("Facts that point here").locator(".fact")).to_have_text(["refund-worker owned_by Team Harbour"])
    history = sample.card("History")
    expect(history.locator("h4")).to_contain_text(["Revision 2", "Revision 1"])
    expect(history.locator("del")).to_have_text(["checkout-api owned_by Team Harbour"])

    sample.server.write(sample.namespace, {"delete_entity": "Team Harbour"})
    expect(sample.card("No longer stored")).to_be_visible()
    expect(history.locator("h4").first).to_contain_text("Revision 3")


def test_ids_are_shown_by_name_and_a_value_leads_to_its_facts(console):
    entity = {"put": {"entity": {"id": "Q1", "name": "Velmora"}}}
    relation = {"put": {"relation": {"id": "P1", "name": "population", "literal": True}}}
    console.server.write(console.namespace, entity, relation, put("Q1", "P1", "4213000"))
    console.open("ask", "What is the population of Velmora?")
    expect(console.card("Competing head pairs")).to_contain_text("Velmora population")

    console.card("Answer").get_by_role("link", name="4213000").click()
    expect(console.card("Facts that point here")).to_contain_text("Velmora population 4213000")


def test_a_long_list_is_shown_in_parts(console):
    console.server.write(console.namespace, *(put("depot", "holds", f"crate {number}") for number in range(130)))
    console.open("browse")
    expect(console.page.locator(".fact")).to_have_count(100)
    console.page.get_by_role("link", name="Show more").click()
    expect(console.page.locator(".fact")).to_have_count(130)


def test_a_claim_shows_the_fact_that_supports_it(sample):
    sample.open("check")
    sample.enter("Claim", "checkout-api is owned by Team Harbour")
    expect(sample.headline).to_have_text("Supported")
    expect(sample.card("Evidence").locator("mark").first).to_contain_text("checkout-api owned_by Team Harbour")


def test_evidence_is_highlighted_in_place_after_wide_characters(console):
    sentence = "The pump in Malmö is oiled every month."
    document = {"id": "manual", "text": f"Crème brûlée 🍮 is served in 東京. {sentence} The door is blue."}
    console.server.write(console.namespace, {"put": {"document": document}})
    console.open("check", "The pump in Malmö is never oiled.")

    expect(console.headline).to_have_text("Refuted")
    expect(console.page.locator("blockquote")).to_have_text(document["text"])
    assert sentence in console.page.locator("mark[data-verdict=VERDICT_REFUTES]").all_text_contents()


def test_an_empty_memory_takes_a_first_fact_and_suggests_a_question(console):
    console.open("ask")
    console.press("Add the first fact")
    console.dialog.get_by_label("Subject").fill("Velmora")
    console.dialog.get_by_label("Relation").fill("capital")
    console.enter("Object", "Tarn")
    console.page.get_by_role("link", name="What is the capital of Velmora?").click()
    expect(console.headline).to_have_text("Tarn")


def test_the_picker_asks_the_same_question_of_another_namespace(sample):
    other = f"{sample.namespace}-other"
    sample.server.write(other, put("checkout-api", "written_in", "Zig"))
    sample.open("ask", "What is checkout-api written in?")
    expect(sample.headline).to_have_text("Rust")
    sample.page.get_by_label("Namespace").select_option(other)
    expect(sample.headline).to_have_text("Zig")


def test_a_refusal_is_shown_in_the_servers_words(sample):
    sample.open("ask", "why " * 200)
    expect(sample.page.get_by_role("alert")).to_contain_text(re.compile("question: .*128"))


def test_a_phone_shows_the_whole_graph_without_scrolling_sideways(sample):
    sample.page.set_viewport_size({"width": 360, "height": 1200})
    sample.open("ask", QUESTION)
    expect(sample.page.locator(".node.answer")).to_be_in_viewport(ratio=1)
    assert sample.page.evaluate("document.documentElement.scrollWidth") == 360

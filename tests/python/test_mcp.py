"""`factmem mcp`, driven by the official client."""

import asyncio
import json
import subprocess
from contextlib import asynccontextmanager

import mcp
import pytest
from harness import BINARY, PATIENCE, Server, environment, messages

pytestmark = pytest.mark.anyio

OWNER = {"subject": "billing-api", "relation": "owned_by", "object": "Team Ledger"}
LEADER = {"subject": "Team Ledger", "relation": "led_by", "object": "Ines Okafor"}
RUNBOOK = {"id": "runbook", "title": "Pumps", "text": "Close the valve first. Then drain the pump."}
WHO_OWNS = "Who owns billing-api?"


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


class Agent:
    """Calls tools, and reads their results as a model would."""

    def __init__(self, client):
        self.client = client

    async def call(self, tool, *, fails=False, **arguments):
        result = await self.client.call_tool(tool, arguments)
        (content,) = result.content
        assert result.is_error == fails, content.text
        return content.text


@asynccontextmanager
async def connected(*flags, mode="auto", env=None):
    command = mcp.StdioServerParameters(command=str(BINARY), args=["mcp", *map(str, flags)], env=environment(env))
    async with mcp.Client(command, mode=mode, read_timeout_seconds=PATIENCE) as client:
        yield Agent(client)


@pytest.fixture
async def agent(server, namespace):
    """An agent on the shared server, which has remembered two facts and a document."""
    async with connected("--server", server.address, "--namespace", namespace) as agent:
        await agent.call("remember", facts=[OWNER | {"sources": ["the wiki"]}, LEADER], documents=[RUNBOOK])
        yield agent


def stored(server, namespace):
    """The objects of the facts and the ids of the documents, as the server itself lists them."""
    facts = server.memory.ListFacts(messages.ListFactsRequest(namespace=namespace)).facts
    documents = server.memory.ListDocuments(messages.ListDocumentsRequest(namespace=namespace)).documents
    return {fact.object for fact in facts} | {document.id for document in documents}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_tools_are_listed_and_say_whether_they_write(server, mode):
    async with connected("--server", server.address, mode=mode) as agent:
        tools = (await agent.client.list_tools()).tools
    assert all(tool.description for tool in tools)
    reads = {tool.name for tool in tools if tool.annotations and tool.annotations.read_only_hint}
    assert reads == {"ask", "verify", "search", "history"}
    assert {tool.name for tool in tools} - reads == {"remember", "replace", "forget"}


async def test_an_answer_comes_with_its_facts_and_their_sources(agent):
    answer = await agent.call("ask", question="Who leads the team that owns billing-api?")
    assert [word for word in ["Ines Okafor", "Team Ledger", "the wiki"] if word not in answer] == []


async def test_a_replacement_changes_the_answer_and_history_has_both(agent):
    await agent.call("replace", subject="billing-api", relation="owned_by", objects=["Team Harbour"])
    answer = await agent.call("ask", question=WHO_OWNS, limit=5)
    assert "Team Harbour" in answer and "Team Ledger" not in answer
    history = await agent.call("history", subject="billing-api", relation="owned_by")
    assert history.index("Team Ledger") < history.index("Team Harbour")


async def test_a_claim_is_checked_against_the_facts(agent):
    verdict = await agent.call("verify", claim="billing-api is owned by Team Ledger")
    assert verdict.startswith("SUPPORTS") and "Team Ledger" in verdict


async def test_a_search_gives_the_document_and_its_key_sentence(agent):
    found = await agent.call("search", query="how do I drain the pump", limit=1)
    assert "runbook" in found and "Then drain the pump." in found


@pytest.mark.parametrize(
    ("arguments", "left"),
    [
        ({"subject": "billing-api", "relation": "owned_by"}, {"Ines Okafor", "runbook"}),
        ({"object": "Ines Okafor"}, {"Team Ledger", "runbook"}),
        ({"entity": "Team Ledger"}, {"runbook"}),
        ({"document": "runbook"}, {"Team Ledger", "Ines Okafor"}),
    ],
    ids=str,
)
async def test_forget_removes_only_what_it_is_told_to(server, namespace, agent, arguments, left):
    await agent.call("forget", **arguments)
    assert stored(server, namespace) == left


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("replace", {"subject": "biling-api", "relation": "owned_by", "objects": ["Team Harbour"]}, "billing-api"),
        ("remember", {"facts": [OWNER | {"object": "Team Harbour"}, OWNER | {"subject": " "}]}, "subject"),
        ("ask", {}, "question"),
        ("forget", {}, "give one thing"),
        ("forget", {"subject": "biling-api"}, "nothing"),
        ("forget", {"entity": "Team Ledger", "document": "runbook"}, "give one thing"),
        # Were the misspelt field passed over, this would forget more than was meant.
        ("forget", {"subject": "billing-api", "objekt": "Team Harbour"}, "objekt"),
    ],
    ids=str,
)
async def test_a_failure_tells_the_model_why_and_changes_nothing(server, namespace, agent, tool, arguments, cause):
    assert cause in await agent.call(tool, fails=True, **arguments)
    assert stored(server, namespace) == {"Team Ledger", "Ines Okafor", "runbook"}
    assert "Team Ledger" in await agent.call("ask", question=WHO_OWNS)


async def test_parallel_calls_all_land_and_each_gets_its_own_reply(agent):
    async def remember_and_recall(number):
        await agent.call(
            "remember", facts=[{"subject": f"crate-{number}", "relation": "in", "object": f"bay-{number}."}]
        )
        assert f"bay-{number}." in await agent.call("history", subject=f"crate-{number}")

    await asyncio.gather(*map(remember_and_recall, range(32)))


async def test_an_embedded_store_survives_a_restart(tmp_path):
    async with connected("--data", tmp_path, "--device", "cpu") as agent:
        await agent.call("remember", facts=[OWNER])
    async with connected("--data", tmp_path, "--device", "cpu") as agent:
        assert "Team Ledger" in await agent.call("ask", question=WHO_OWNS)


async def test_the_key_reaches_the_server(tmp_path):
    key = "the-agents-own-key"
    with Server(tmp_path, "--api-key", key) as server:
        async with connected("--server", server.address, "--api-key", key) as agent:
            await agent.call("remember", facts=[OWNER])


async def test_a_server_that_is_gone_is_named(tmp_path):
    with Server(tmp_path) as server:
        async with connected("--server", server.address) as agent:
            server.kill()
            assert server.address in await agent.call("ask", fails=True, question=WHO_OWNS)


async def test_a_flag_outranks_the_variable_of_the_other_kind_of_memory(server, namespace, tmp_path):
    async with connected(
        "--server", server.address, "--namespace", namespace, env={"FACTMEM_DATA": str(tmp_path)}
    ) as agent:
        await agent.call("remember", facts=[OWNER])
    assert stored(server, namespace) == {"Team Ledger"}


def test_stdout_has_only_the_protocol_and_the_end_of_stdin_ends_the_process(tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    command = [BINARY, "mcp", "--data", tmp_path, "--device", "cpu"]
    with subprocess.Popen(
        command, env=environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=child.stdin, flush=True)

        send(id=1, method="initialize", params=hello)
        assert json.loads(child.stdout.readline())["result"]["serverInfo"]["name"] == "factmem"
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params={"name": "remember", "arguments": {"facts": [OWNER]}})
        assert json.loads(child.stdout.readline())["id"] == 2
        rest, _ = child.communicate(timeout=PATIENCE)
    assert (rest, child.returncode) == ("", 0)

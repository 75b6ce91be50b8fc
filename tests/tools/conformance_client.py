"""Tare's MCP client, as the official conformance suite drives it. docs/mcp.md has the command.

It does what a user would: start the server, sign in when told to, and call each tool. Only the
browser is replaced, by a request that follows the suite's redirects on loopback.
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

from tare.network.http import async_client
from tare.schema.errors import TareError
from tare.schema.mcp import McpServerConfig, OAuthConfig
from tare.tools.mcp import server as serving
from tare.tools.mcp.servers import McpServers

MOST_SIGN_INS = 2


async def sign_in(server):
    page, finished = await server.sign_in()
    async with async_client(follow_redirects=True) as browser:
        await browser.get(page)
    await finished
    await server.settled.wait()


async def use(server):
    await server.settled.wait()
    if server.problem:
        raise TareError(server.trouble())
    for tool in (await server.ask(lambda client: client.list_tools())).tools:
        arguments = {"a": 2, "b": 3} if tool.name == "add_numbers" else {}
        await server.ask(lambda client, it=tool, given=arguments: client.call_tool(it.name, given))


async def main(url, folder):
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth = {key: given[key] for key in ("client_id", "client_secret") if key in given}
    if os.environ.get("MCP_CONFORMANCE_SCENARIO") == "auth/basic-cimd":
        oauth["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"
    servers = McpServers()
    servers.sync(
        {"suite": McpServerConfig(url=url, oauth=OAuthConfig(**oauth) if oauth else True)},
        folder,
        frozenset(),
    )
    server = servers.by_name["suite"]
    try:
        for _ in range(MOST_SIGN_INS):
            try:
                return await use(server)
            except TareError:
                if not server.wants_sign_in:
                    raise
            await sign_in(server)
        await use(server)
    finally:
        await servers.close()


if __name__ == "__main__":
    serving.open_page = lambda url, environment: None
    with tempfile.TemporaryDirectory() as home:
        os.environ["TARE_HOME"] = home
        try:
            asyncio.run(main(sys.argv[-1], Path(home)))
        except TareError as error:
            sys.exit(str(error))

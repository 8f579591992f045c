"""Drives Handoff through the Python SDK. e2e/sdks_test.go says what it must print."""

import asyncio
import sys

from copilot import CopilotClient, define_tool
from copilot.session import PermissionHandler
from copilot.session_events import UserMessageData
from pydantic import BaseModel


class Query(BaseModel):
    item: str


@define_tool(description="Looks up a price")
async def look_up(query: Query) -> str:
    return f"{query.item} costs 3"


async def ask(session, prompt, **options):
    reply = await session.send_and_wait(prompt, **options)
    print("answer:", reply.data.content)


async def main():
    async with CopilotClient() as client:
        print("model:", (await client.list_models())[0].id)
        session = await client.create_session(
            streaming=True,
            tools=[look_up],
            on_permission_request=PermissionHandler.approve_all,
            on_user_input_request=lambda request, invocation: {"answer": "Green", "wasFreeform": True},
        )
        blob = {"type": "blob", "data": sys.argv[1], "mimeType": "image/png", "displayName": "shot.png"}
        await ask(session, "Look", attachments=[blob])
        await session.disconnect()

        session = await client.resume_session(session.session_id, on_permission_request=PermissionHandler.approve_all)
        await ask(session, "Again")
        for event in await session.get_events():
            if isinstance(event.data, UserMessageData) and event.data.attachments:
                print("attached:", event.data.attachments[0].display_name)
        await session.disconnect()
        print("sessions:", len(await client.list_sessions()))
        await client.delete_session(session.session_id)


asyncio.run(main())

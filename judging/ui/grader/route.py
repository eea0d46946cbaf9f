"""Where grading tabs post their grades.

Going through Streamlit's socket would rerun a script and render the app for each grade, which about doubles the
work of both server and browser.
"""

import json

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from judging.ui import access, session
from judging.ui.grader.exchange import answer

PATH = "api/grade"
MAX_REQUEST_BYTES = 4 * 2**20


async def grade(request: Request) -> Response:
    """The query string is the labeller's link's, and alone says whose grades these are."""
    link = request.query_params
    if access.identify(link) is None:
        return _reply({"error": access.NO_KEY}, 403)
    # Another site's page cannot send this type without asking first, and is not answered.
    if request.headers.get("content-type") != "application/json":
        return _reply({"error": "Send application/json."}, 415)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                return _reply({"error": "The request is too large."}, 413)
        sent = json.loads(body)
    except (ValueError, RecursionError, ClientDisconnect):
        return _reply({"error": "The request is not JSON."}, 400)
    comparison, labeller = link.get("comparison", ""), link.get("labeller", "")
    return _reply(await run_in_threadpool(lambda: answer(session.workbench(), comparison, labeller, sent)))


def _reply(content: object, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")

"""Stands in for the hook's Python: the real adapters, with a fixed reply to each kind of event."""

import sys

from takeback.agents import hook
from takeback.agents.base import Reply


def handle(event, *_, **__):
    if event.kind == "pre":
        asks = "asked.txt" in str(event.arguments)
        return Reply(answer="ask", reason="REASON-TO-ASK") if asks else Reply()
    word = f"{event.kind}{'-failed' * getattr(event, 'failed', False)}".upper()
    return Reply(context=f"CONTEXT-{word}.", warning=f"WARNING-{word}." * (event.kind != "post"))


hook.handle = handle
hook.main(sys.argv[sys.argv.index("hook") + 1 :])

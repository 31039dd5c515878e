"""pi has no command hooks. hooks/pi.js sends what Claude Code would, and carries out our answer."""

from ...model.records import POST
from ..base import Agent


class Pi(Agent):
    name, title, program = "pi", "pi", "pi"
    folder, folder_variable = ".pi/agent", "PI_CODING_AGENT_DIR"
    hook_file, project_file = "extensions/takeback.js", ".pi/extensions/takeback.js"
    session_variable = "PI_SESSION_ID"
    events = Agent.events | {"PostToolUseFailure": POST}
    template = "pi.js"


AGENT = Pi()

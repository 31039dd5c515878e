// takeback's extension for pi. `takeback init` writes this file, and `takeback init --remove` deletes it.
import { spawnSync } from "node:child_process"

const COMMAND = ["takeback", "hook", "pi"]
const GONE = "takeback does not start."

function send(event, ctx, more) {
  try {
    const who = { session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd }
    const input = JSON.stringify({ hook_event_name: event, ...who, ...more })
    const options = { input, encoding: "utf8", timeout: 60000, windowsHide: true }
    const done = spawnSync(COMMAND[0], COMMAND.slice(1), options)
    const gone = event === "UserPromptSubmit" ? { systemMessage: GONE } : {}
    const reply = done.status === 0 ? JSON.parse(done.stdout) : gone
    if (reply.systemMessage && ctx.hasUI) ctx.ui.notify(reply.systemMessage, "warning")
    else if (reply.systemMessage) console.error(reply.systemMessage)
    return reply.hookSpecificOutput ?? {}
  } catch {
    return {} // pi would take an error for a denial
  }
}

export default (pi) => {
  pi.on("before_agent_start", (event, ctx) => {
    const { additionalContext } = send("UserPromptSubmit", ctx, { prompt: event.prompt })
    if (additionalContext) return { message: { customType: "takeback", content: additionalContext, display: false } }
  })
  pi.on("agent_settled", (_, ctx) => void send("Stop", ctx))

  if (!COMMAND.includes("--steps")) return
  const about = (call) => ({ tool_name: call.toolName, tool_input: call.input, tool_use_id: call.toolCallId })
  pi.on("tool_call", async (call, ctx) => {
    const { permissionDecision: answer, permissionDecisionReason: reason } = send("PreToolUse", ctx, about(call))
    const agreed = answer === "ask" && (await ctx.ui.confirm("Run this call?", reason)) // false without a screen
    if (answer && !agreed) return { block: true, reason }
  })
  pi.on("tool_result", (call, ctx) => {
    const { additionalContext: text } = send(call.isError ? "PostToolUseFailure" : "PostToolUse", ctx, about(call))
    if (text) return { content: [...call.content, { type: "text", text }], structuredContent: call.structuredContent }
  })
}

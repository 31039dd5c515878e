// takeback's DeepSeek Harness plugin. `takeback init` writes this file, and `takeback init --remove` deletes it.
import { spawnSync } from "node:child_process"
import { randomUUID } from "node:crypto"

const COMMAND = ["takeback", "hook", "deepseek"]
const GONE = "takeback does not start."

export const name = "takeback"

export function apply(ctx) {
  const parents = new Map()
  const top = (id) => (parents.has(id) ? top(parents.get(id)) : id)
  const isSubagent = (header) => header.origin === "subagent"

  // Synchronous, because nothing waits for the event that ends a turn.
  const send = (event, header, more) => {
    try {
      if (isSubagent(header)) parents.set(header.id, header.parentSession)
      const who = { session_id: top(header.id), agent_id: isSubagent(header) ? header.id : undefined }
      const input = JSON.stringify({ hook_event_name: event, cwd: header.cwd ?? process.cwd(), ...who, ...more })
      const options = { input, encoding: "utf8", timeout: 60000, windowsHide: true }
      const done = spawnSync(COMMAND[0], COMMAND.slice(1), options)
      if (done.status !== 0) return event === "UserPromptSubmit" ? { warning: GONE } : {}
      const reply = JSON.parse(done.stdout || "{}")
      return { warning: reply.systemMessage, ...reply.hookSpecificOutput }
    } catch {
      return {} // the harness must go on working
    }
  }

  // A plugin has no line of its own on the screen, so the model is asked to pass a warning on.
  const messagesFor = ({ warning, additionalContext }) => {
    const text = [additionalContext, warning && `Tell the user: ${warning}`].filter(Boolean).join("\n")
    const source = { kind: "takeback" }
    return text ? [{ id: randomUUID(), role: "user", source, content: [{ type: "text", text }] }] : []
  }

  ctx.on("agent/pre-step", async ({ agent, messages, turn, step }, next) => {
    const typed = messages.filter((message) => message.source?.kind === "user")
    const header = agent.session.header
    if (isSubagent(header) || !(typed.length || step === 1)) return next()
    const blocks = (typed.length ? typed : messages).flatMap((message) => message.content)
    const prompt = blocks.map((block) => block.text ?? "").join("\n")
    const ours = messagesFor(send("UserPromptSubmit", header, { prompt, turn_id: `${turn}` }))
    const decision = await next()
    if (!ours.length || decision.kind !== "enter") return decision
    return { ...decision, messages: [...decision.messages, ...ours] }
  })

  ctx.on("session/event", ({ header }, { type, data }) => {
    if (type === "turn/end" && !isSubagent(header)) send("Stop", header, { turn_id: `${data.turn}` })
  })

  if (!COMMAND.includes("--steps")) return
  const about = (call) => ({ tool_name: call.name, tool_input: call.arguments, tool_use_id: call.callId })
  ctx.on("tools/pre-execute", (call, next) => {
    const reply = call.agent ? send("PreToolUse", call.agent.session.header, about(call)) : {}
    return reply.permissionDecision ? { kind: reply.permissionDecision, reason: reply.permissionDecisionReason } : next()
  })
  ctx.on("tools/post-execute", async (call, result, next) => {
    const event = result.isError || result.value?.exitCode ? "PostToolUseFailure" : "PostToolUse"
    const ours = call.agent ? messagesFor(send(event, call.agent.session.header, about(call))) : []
    const decision = await next()
    if (!ours.length) return decision
    return { ...decision, additionalContexts: [...(decision.additionalContexts ?? []), ...ours] }
  })
}

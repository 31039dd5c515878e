// takeback's OpenCode plugin. `takeback init` writes this file, and `takeback init --remove` deletes it.
import { spawnSync } from "node:child_process"

const COMMAND = ["takeback", "hook", "opencode"]
const GONE = "takeback does not start."
const STEPS = COMMAND.includes("--steps")

const parents = new Map()
const top = (session) => (parents.has(session) ? top(parents.get(session)) : session)

// Synchronous, because OpenCode exits without waiting for the event that ends a turn.
function send(directory, event, input, output) {
  const parent = parents.has(input.sessionID) ? top(input.sessionID) : undefined
  try {
    const payload = JSON.stringify({ event, directory, parent, input, output })
    const options = { input: payload, cwd: "/", encoding: "utf8", timeout: 60000, windowsHide: true }
    const done = spawnSync(COMMAND[0], COMMAND.slice(1), options)
    if (done.status === 0) return JSON.parse(done.stdout) ?? {}
    return event === "chat.message" && !parent ? { warning: GONE } : {}
  } catch {
    return {} // OpenCode must go on working
  }
}

// OpenCode 1 calls this.
async function server({ directory, client }) {
  // Its toasts do not show inside a session, so a warning becomes text that the model does not get.
  const shown = (text) => ({ type: "text", text, ignored: true })
  const turns = new Map() // by session: how its last prompt was sent, and the warnings since

  const run = (event, input, output) => {
    const reply = send(directory, event, input, output)
    if (reply.warning) turns.get(top(input.sessionID))?.warnings.push(reply.warning)
    return reply
  }

  const end = (id) => {
    run("session.idle", { sessionID: id })
    const { warnings = [], agent, model, variant } = turns.get(id) ?? {}
    const body = { noReply: true, agent, model, variant, parts: warnings.splice(0).map(shown) }
    if (body.parts.length) client.session.prompt({ path: { id }, body }).catch(() => {})
  }

  const hooks = {
    "chat.message": async (input, output) => {
      if (output.parts.every((part) => part.ignored)) return // no prompt, such as our own warning
      const { context, warning } = send(directory, "chat.message", input, output)
      const { agent, model } = output.message
      turns.set(input.sessionID, { warnings: [], agent, model, variant: input.variant })
      const last = output.parts.findLast((part) => part.type === "text")
      if (context && last) output.parts.push({ ...last, id: `${last.id}t`, text: context, synthetic: true })
      if (warning && last) output.parts.push({ ...last, id: `${last.id}w`, ...shown(warning), synthetic: false })
    },
    "shell.env": async (input, output) => {
      if (input.sessionID) output.env.TAKEBACK_OPENCODE_SESSION = top(input.sessionID)
    },
    event: async ({ event }) => {
      const { info, sessionID } = event.properties ?? {}
      if (event.type === "session.created" && info?.parentID) parents.set(info.id, info.parentID)
      if (event.type === "session.idle") end(sessionID)
    },
  }
  if (!STEPS) return hooks
  hooks["tool.execute.before"] = async (input, output) => {
    const { deny } = run("tool.execute.before", input, output)
    if (deny) throw new Error(deny)
  }
  hooks["tool.execute.after"] = async (input, output) => {
    const { context } = run("tool.execute.after", input, { metadata: { exit: output?.metadata?.exit } })
    if (context && typeof output?.output === "string") output.output += `\n\n${context}`
    else if (context) output?.content?.push({ type: "text", text: context }) // an MCP tool's result
  }
  return hooks
}

// OpenCode 2 calls this. Its events are sent on as those of OpenCode 1.
async function setup(ctx) {
  if (!ctx.session) return // OpenCode 1 calls it too
  const prompted = new Set() // one service runs all projects, and tells each of every turn's end

  const run = async (event, input, output) => {
    const { context, warning, deny } = send(ctx.location.directory, event, input, output)
    const text = [context, warning].filter(Boolean).join("\n")
    const message = { sessionID: input.sessionID, text, description: warning, resume: false }
    if (text) await ctx.session.synthetic(message).catch(() => {})
    if (deny) throw new Error(deny)
  }

  await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
    const session = await ctx.session.get({ sessionID }).catch(() => {})
    if (session?.parentID) parents.set(sessionID, session.parentID)
    prompted.add(sessionID)
    await run("chat.message", { sessionID }, { parts: [{ text: prompt.text }] })
  })

  if (STEPS) {
    const about = (call) => ({ sessionID: call.sessionID, tool: call.tool, callID: call.id, args: call.input })
    await ctx.tool.hook("execute.before", (call) => run("tool.execute.before", about(call)))
    await ctx.tool.hook("execute.after", (call) => {
      const exit = call.status === "error" ? 1 : call.result?.metadata?.exit
      return run("tool.execute.after", about(call), { metadata: { exit } })
    })
  }

  const followEnds = async () => {
    for await (const { type, data } of ctx.event.subscribe()) {
      const isEnd = /^session\.execution\.(succeeded|failed|interrupted)$/.test(type)
      if (isEnd && prompted.has(data.sessionID)) await run("session.idle", { sessionID: data.sessionID })
    }
  }
  followEnds().catch(() => {})
}

export default { id: "takeback", server, setup }

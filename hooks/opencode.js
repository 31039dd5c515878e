// takeback's OpenCode plugin. `takeback init` writes this file, and `takeback init --remove` deletes it.
import { spawnSync } from "node:child_process"

const COMMAND = ["takeback", "hook", "opencode"]

export const Takeback = async ({ directory, client }) => {
  const parents = new Map()
  const top = (session) => (parents.has(session) ? top(parents.get(session)) : session)

  // Synchronous, because OpenCode exits without waiting for `event` handlers.
  const send = (event, session, input, output) => {
    try {
      const parent = parents.has(session) ? top(session) : undefined
      const payload = JSON.stringify({ event, directory, parent, input, output })
      const options = { input: payload, cwd: "/", encoding: "utf8", timeout: 60000, windowsHide: true }
      const reply = JSON.parse(spawnSync(COMMAND[0], COMMAND.slice(1), options).stdout) ?? {}
      const body = { message: reply.warning, variant: "warning" }
      if (reply.warning) client?.tui?.showToast({ body })?.catch(() => {})
      return reply
    } catch {
      return {} // takeback may have been uninstalled, and OpenCode must go on working
    }
  }

  const hooks = {
    "chat.message": async (input, output) => {
      const { context } = send("chat.message", input.sessionID, input, output)
      const last = output.parts.findLast((part) => part.type === "text")
      if (context && last) output.parts.push({ ...last, id: `${last.id}t`, text: context, synthetic: true })
    },
    "shell.env": async (input, output) => {
      if (input.sessionID) output.env.TAKEBACK_OPENCODE_SESSION = top(input.sessionID)
    },
    event: async ({ event }) => {
      const { info, sessionID } = event.properties ?? {}
      if (event.type === "session.created" && info?.parentID) parents.set(info.id, info.parentID)
      if (event.type === "session.idle") send(event.type, sessionID, { event })
    },
  }
  if (COMMAND.includes("--steps")) {
    hooks["tool.execute.before"] = async (input, output) => {
      const { deny } = send("tool.execute.before", input.sessionID, input, output)
      if (deny) throw new Error(deny)
    }
    hooks["tool.execute.after"] = async (input, output) => {
      send("tool.execute.after", input.sessionID, input, { metadata: { exit: output?.metadata?.exit } })
    }
  }
  return hooks
}

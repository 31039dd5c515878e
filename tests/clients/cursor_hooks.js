// Fires one event through the hook runner in Cursor's SDK, which finds the user's hooks by itself.
// Input: {sdk, project, step, payload, onStdin}. Output: the answer as Cursor understood it.
const Module = require("node:module")
const fs = require("node:fs")

// The runner is not exported, so the bundle is given a way out as it loads. These names belong to the pinned version.
const compile = Module.prototype._compile
Module.prototype._compile = function (source, file) {
  source = source.replace("async function a$(", () => "globalThis.loadHooks=a$;async function a$(")
  if (file.endsWith("sdk/dist/cjs/index.js"))
    source = source.replace("module.exports=o})();", "globalThis.bundle=i;module.exports=o})();")
  return compile.call(this, source, file)
}

async function main({ sdk, project, step, payload, onStdin }) {
  require(`${sdk}/dist/cjs/index.js`)
  await Promise.all([bundle.e(529), bundle.e(804)])
  bundle("./src/agent/local-executor.ts")
  const workspace = { projectRoot: project, workspaceRoots: [project] }
  const hooks = await loadHooks(workspace, { useCommandHookStdinTransport: onStdin, includeEnterpriseHooks: false })
  const answer = await hooks.createSessionRuntime().hookExecutor.executeHookForStep(step, payload)
  process.stdout.write(JSON.stringify(answer ?? {}), () => process.exit(0))
}

main(JSON.parse(fs.readFileSync(0, "utf8")))

"""How programs treat their arguments. This is data only."""

READERS = """
    ls ll cat bat head tail less more wc grep egrep fgrep rg ag ack fd tree du df stat file pwd echo printf
    true false : test [ which whereis type whoami id groups hostname uname date cal uptime printenv ps pgrep
    top htop free nproc lsof netstat ss dig nslookup host ping diff cmp comm cut tr uniq rev tac nl paste
    column fold seq expr bc basename dirname realpath readlink md5sum sha1sum sha256sum shasum cksum base64
    xxd od hexdump strings jq man sleep read wait set unset shift exit return alias history locale zcat
    cloc tokei ldd nm objdump lsblk lscpu journalctl mktemp export umask ulimit getent
"""
SHELLS = "sh bash zsh dash ksh fish"
INTERPRETERS = "python node ruby perl php pwsh powershell iex py"

COMPRESSORS = "gzip gunzip bzip2 xz"
SEARCHERS = "grep egrep rg ag fd"  # given only a pattern, they search the current folder

# Which of the arguments are written: all, the last, all but the first, or all of them removed.
WRITERS = {
    "all": f"touch mkdir tee truncate dos2unix mkfifo {COMPRESSORS}",
    "last": "cp ln install rsync scp mv",
    "rest": "chmod chown chgrp",
    "removed": "rm rmdir unlink shred rimraf trash trash-put",
}
# Letters and options with which these also write paths that they are not given, such as backups.
WRITE_BESIDE_WITH = {
    **dict.fromkeys(("cp", "mv", "ln"), ("bS", "--backup", "--suffix", "--parents")),
    "install": ("bSd", "--backup", "--suffix", "--directory"),
    "rsync": ("bR", "--backup", "--relative", "--log-file", "--files-from"),
    "rmdir": ("p", "--parents"),
}
TAKE_PATTERNS = "git rimraf"  # so what they remove may lie beside or above what they are given
# Options whose value is a file or folder that is written.
OUTPUTS = {
    "curl": "-o --output --output-dir",
    "wget": "-O --output-document -P --directory-prefix",
    "sort": "-o --output",
    "unzip": "-d",
    "ssh-keygen": "-f",
    "openssl": "-out -keyout",
    "pg_dump": "-f --file",
    **dict.fromkeys(("cp", "mv", "ln", "install"), "-t --target-directory"),
    **dict.fromkeys(("gcc", "g++", "clang", "cc", "go"), "-o"),
}
# Options that take the next word as their value, so that it is no file or subcommand.
VALUE_OPTIONS = {
    "git": "-C -c --git-dir --work-tree -e --exclude -m -b --branch --depth -o",
    "docker": "-f --file -p -H --context -e --env -u --user -w --workdir --profile --env-file",
    "kubectl": "-n --namespace --context --kubeconfig -f -l -o -c",
    "gh": "-R --repo",
    "aws": "--profile --region --endpoint-url --output",
    "sed": "-e -f --expression --file",
    "perl": "-e -E -pe -ne",
    "mkdir": "-m",
    "touch": "-d -t -r",
    "truncate": "-s -r",
    "install": "-m -o -g",
    "rsync": "-e --exclude --include --exclude-from",
    "scp": "-i -P -o -F",
    "shred": "-n -s",
    "redis-cli": "-h -p -n -a -u",
    "psql": "-h -p -U -d",
    "mysql": "-h -P -u -D",
    "env": "-u -C",
    "timeout": "-s -k",
    "nice": "-n",
    "ionice": "-c -n",
    "watch": "-n",
    "xargs": "-I -n -P -L -d -a -s",
    "npx": "-p --package",
    "uv": "--with --python -p --project --directory --extra --group",
    "uvx": "--from --with --python",
    "conda": "-n -p",
    "dotenv": "-e -f",
    "takeback": "-C",
    "sudo": "-u -g",
    "make": "-C",
    "ninja": "-C",
}
# Programs that run another, and how many words come before it.
_RUNNERS = {
    0: "env, command, builtin, exec, time, nohup, nice, ionice, stdbuf, setsid, watch, xargs, npx, bunx, "
    "pnpx, uvx, caffeinate, cross-env, dotenv, busybox",
    1: "timeout, flock, uv run, poetry run, pipenv run, pdm run, pipx run, conda run, pixi run, doppler run, "
    "op run, takeback run, bundle exec, npm exec, pnpm exec, pnpm dlx, yarn dlx, yarn exec, mise exec",
    2: "docker exec, podman exec, docker-compose exec",
    3: "docker compose exec",
}
WRAPPERS = {phrase: before for before, phrases in _RUNNERS.items() for phrase in phrases.split(", ")}
# These are among the readers, and write all the same when given such an option, or a second file.
READERS_THAT_CAN_WRITE = {
    "fd": "-x -X --exec --exec-batch",
    "tree": "-o",
    "base64": "-o --output",
    "rg": "--pre",
}
READERS_WITH_AN_OUTPUT = "uniq xxd"
GIT_READERS = """status diff log show blame grep ls-files ls-tree rev-parse rev-list describe shortlog
    cat-file check-ignore merge-base for-each-ref ls-remote"""
GIT_LISTERS = "branch tag remote reflog"  # given no name, and no option but these:
LISTING = r"-[arvl\d]+|--(all|remotes|verbose|list|show-current|(no-)?merged|no-pager|(sort|format)=.*)"
GIT_ALONE = "add commit tag branch"  # these change git, and no file of the project
GIT_WITH_HOOKS = "commit push"
RUNNERS_THAT_WRITE = "uv poetry pdm pixi pipenv bundle nohup flock"  # a lock file, say

# Checks only read, test, lint or build. These are checks whatever they are given:
CHECKS = """pytest py.test unittest mypy pyright basedpyright pylint flake8 pyflakes bandit py_compile tsc
    vue-tsc eslint oxlint stylelint jest vitest mocha ava rspec rubocop phpunit phpstan ctest shellcheck
    yamllint hadolint actionlint staticcheck"""
# These when all their targets are.
BUILD_TOOLS = "make gmake ninja just rake gradle gradlew mvn mvnw sbt"
CHECK_TARGETS = "all test tests check lint typecheck build compile verify assemble package"
# These when their arguments begin with such a phrase. Its options may stand anywhere.
_SCRIPTS = "test test:unit lint build typecheck type-check check"
_RUN_SCRIPTS = ", ".join(f"run {script}" for script in _SCRIPTS.split())
_CHECKS_WHEN = {
    "npm": f"test, t, ls, view, outdated, {_RUN_SCRIPTS}",
    "pnpm yarn": f"{', '.join(_SCRIPTS.split())}, {_RUN_SCRIPTS}",
    "bun": f"test, {_RUN_SCRIPTS}",
    "deno": "test, lint, check, fmt --check",
    "cargo": "test, check, build, clippy, nextest run, tree, fmt --check",
    "go": "test, vet, build, list, version",
    "golangci-lint": "run",
    "ruff": "check, format --check, format --diff",
    "black isort prettier": "--check, --check-only",
    "biome": "check, lint, ci",
    "dotnet swift": "test, build",
    "mix": "test, compile",
    "dart flutter": "test, analyze",
    "next vite": "build, lint",
    "playwright": "test",
    "cmake": "--build",
    "manage.py": "test, check",
    "pip": "list, show, freeze, check",
    "git": "stash list, stash show, worktree list, branch --list, fetch, config --get, config --list",
    "gh": "pr view, pr list, pr diff, pr checks, issue view, issue list, run view, run list",
    "source .": "*/bin/activate",
}
CHECKS_WHEN = {name: phrases for names, phrases in _CHECKS_WHEN.items() for name in names.split()}
# With no other options, curl sends nothing and saves nothing.
PLAIN_REQUEST = r"-[sSLfiIvk46]*[Hmwo]?|--(silent|show-error|location|fail|head|header|max-time|write-out)"
# In the name of an option or a variable, this makes any of them no check.
MORE_THAN_A_CHECK = (
    r"^-[uaA]$|(?i:fix|write|apply|correct|update|snapshot|bless|regen|record|install|clean"
    r"|^--(out|init|add-|target$|file$|basetemp))"
)
# A check is a test run unless it builds. These run the project's own recipes, of which only some count.
SCRIPT_RUNNERS = "npm pnpm yarn bun"
TEST_TARGETS = "t test tests test:unit typecheck type-check"
# In an option or a variable, this asks for a report or for new expected results.
MORE_THAN_A_TEST_RUN = r"^-o$|(?i:junit|html|xml|output|profile|golden|accept|generate|save)"

# These change installed packages, and of the covered files only manifests and lock files.
_INSTALLS_WHEN = {
    "pip": "install, uninstall",
    "uv": "add, remove, sync, lock, pip install, pip uninstall, pip sync",
    "poetry pdm pipenv": "add, remove, install, update, lock",
    "npm pnpm yarn bun": "install, i, ci, add, remove, uninstall, update",
}
INSTALLS_WHEN = {name: phrases for names, phrases in _INSTALLS_WHEN.items() for name in names.split()}

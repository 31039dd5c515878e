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

# Which of the arguments are written: all, the last, all but the first, or all of them removed.
WRITERS = {
    "all": "touch mkdir tee truncate gzip gunzip bzip2 xz dos2unix mkfifo",
    "last": "cp ln install rsync scp mv",
    "rest": "chmod chown chgrp",
    "removed": "rm rmdir unlink shred rimraf trash trash-put",
}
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
    cat-file check-ignore merge-base for-each-ref"""
RUNNERS_THAT_WRITE = "uv poetry pdm pixi pipenv bundle nohup flock"  # a lock file, say

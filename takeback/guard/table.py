"""What the guard knows about programs. This is data only; commands.py applies it.

A phrase is words that follow one another among a command's arguments, plus flags that may stand
anywhere. Phrases are separated by commas and may hold `*`. The one that matches earliest decides.
"""

from ..basics.record import Record
from .finding import BEYOND, UNKNOWN


class Program(Record):
    reason: str  # why its `beyond` phrases are
    beyond: str = ""
    reads: str = ""
    local: str = ""  # neither: it changes things that we cannot follow
    otherwise: str = UNKNOWN


DOWNLOADERS = "curl wget http https xh fetch"
# These leave the world as it is, on any program that is judged by its phrases.
REHEARSALS = "--help --version --dry-run --dry-run=* --dryrun --what-if --syntax-check --noop"
# Git subcommands that change the work tree or the repository in which they run.
GIT_WRITERS = """add am apply checkout cherry-pick clean commit merge mv pull rebase reset restore revert rm
    stash switch init"""
SQL_CLIENTS = "psql pgcli mysql mariadb mycli sqlcmd sqlplus clickhouse-client cqlsh snowsql mongo mongosh"
SQL_WRITES = """
    insert* update* delete* drop* truncate alter create* replace* grant revoke merge copy vacuum call do
    remove rename* bulkwrite findoneand* findandmodify save into reindex source .import .read .restore
"""
SQL_READS = "select show describe explain desc pragma find* count* aggregate getcollection* stats .* \\*"
# In the name of an MCP or browser tool.
READ_VERBS = """
    get list read search find fetch view describe show lookup resolve snapshot screenshot status inspect
    info diff log logs docs count messages requests think thinking sequentialthinking tree wait
"""
WRITE_VERBS = """
    create add write edit update set put post delete remove drop send submit click type fill press select
    upload run execute exec evaluate eval apply merge push deploy publish move rename close reply insert
    start stop cancel approve mark replace save navigate
"""

_CLOUD, _CLUSTER, _DATABASE = "changes cloud resources", "changes a cluster", "changes a database"
_PUBLISH, _SYSTEM = "publishes a package", "changes the system"
_LOOK = """list, ls, list-*, *:list, get, get-*, describe, describe-*, show, view, status, info, *:info, logs,
    log, tail, whoami, version, help, inspect, search, diff, history, read, cat, du, stat, validate, preview,
    wait"""
_CHANGE = """create*, delete*, update*, put*, terminate-*, deploy, set, add, remove, rm, edit, apply, destroy,
    cp, mv, sync"""
_DEVELOP = "dev, build, init, serve, login, emulators:*, local, synth, package, pull, link, gen, types, test"
_RELEASE = "publish, unpublish, deprecate, yank, upload, push, owner add, owner rm, dist-tag add, dist-tag rm"


# What a program that is not listed below is taken to do, going by its first argument.
OUTWARD_VERBS = "upload publish push deploy"
TASK_RUNNERS = "make just task gmake ninja invoke nox tox nx turbo mise composer"
# These write settings or credentials in the home folder, or remove takeback.
AT_HOME = {
    **dict.fromkeys(("npm", "pnpm", "yarn"), "config set, config delete, login, adduser, logout"),
    **dict.fromkeys(("docker", "podman"), "login, logout"),
    **dict.fromkeys(("pip", "pipx", "uv"), "uninstall takeback, tool uninstall takeback, config set"),
}

_PROGRAMS = {
    "git": Program(
        "sends commits to another repository",
        beyond="push, send-email, svn dcommit",
        reads="status, diff, log, show, blame, grep, ls-*, rev-*, describe, shortlog, cat-file, "
        "check-ignore, merge-base, for-each-ref, help, version, remote -v, branch -a, branch -r, "
        "branch --list, branch --show-current, stash list, stash show, worktree list, push -n",
        local=", ".join(GIT_WRITERS.split()) + ", branch, tag, config, remote, fetch, clone, worktree, notes",
    ),
    "gh glab": Program(
        "changes something on the code host",
        beyond=f"{_CHANGE}, merge, close, comment",
        reads=f"{_LOOK}, checks, watch, browse, auth token",
        local="checkout, clone, download, set-default, extension",
        otherwise=BEYOND,
    ),
    "npm pnpm yarn bun deno lerna changeset jsr cargo gem twine uv poetry pdm hatch flit maturin nuget "
    "dotnet vsce ovsx mix pod dart flutter conan": Program(
        _PUBLISH, f"{_RELEASE}, hex.publish", local="run, run-script, install, i, add, test, view, remove"
    ),
    "mvn mvnw gradle gradlew sbt": Program(_PUBLISH, "deploy, release:perform, publish, *:publish"),
    "semantic-release release-it goreleaser np": Program(
        _PUBLISH, local="check, build, --snapshot", otherwise=BEYOND
    ),
    "docker podman docker-compose nerdctl": Program(
        "publishes an image or destroys container data",
        beyond="push, --push, volume rm, volume prune, system prune, down -v, down --volumes, rm -v, rm -fv, "
        "stack deploy, stack rm, service rm, service update, service create",
        reads="ps, images, logs, inspect, ls, version, info, stats, top, config",
        local="run, exec, up, pull, tag, start, stop, restart",
    ),
    "kubectl oc helm helmfile argocd flux eksctl kops istioctl nomad": Program(
        _CLUSTER,
        beyond=f"{_CHANGE}, exec, patch, scale, install, upgrade, uninstall",
        reads=f"{_LOOK}, top, explain, events, api-*, cluster-info, can-i, current-context, "
        "template, lint, kustomize",
        local="port-forward, proxy, repo, dependency, dep, pull, package",
        otherwise=BEYOND,
    ),
    "terraform tofu terragrunt pulumi cdk cdktf sam serverless sls sst packer vagrant minikube kind": Program(
        _CLOUD,
        beyond="apply, destroy, import, taint, untaint, force-unlock, state rm, state mv, state push, up, "
        "deploy, remove, delete, bootstrap, sync, stack rm",
        reads="show, output, validate, version, list",
        local="plan, preview, diff",
    ),
    "aws gcloud gsutil az bq doctl fly flyctl heroku vercel netlify firebase wrangler railway supabase "
    "rclone s3cmd eb amplify linode-cli hcloud oci stripe vault pscale turso neonctl surge gh-pages": Program(
        _CLOUD,
        beyond=_CHANGE,
        reads=f"{_LOOK}, head-*, filter-log-events, scan, query, print-*, lsl, lsd",
        local=f"{_DEVELOP}, listen, migration new",
        otherwise=BEYOND,
    ),
    "ansible ansible-playbook salt cap kamal": Program(
        "changes other machines", local="--check, --list-*", otherwise=BEYOND
    ),
    "ssh sftp ftp lftp mosh telnet ssh-copy-id": Program(
        "acts on another machine", reads="-V, -G, -T git@*", otherwise=BEYOND
    ),
    "nc ncat netcat socat": Program("sends data to another machine", reads="-z, -zv, -vz", otherwise=BEYOND),
    "mail mailx sendmail mutt": Program("sends mail", otherwise=BEYOND),
    "sudo doas su pkexec": Program("runs with another user's rights", otherwise=BEYOND),
    "dropdb createdb dropuser createuser pg_restore mongorestore mongoimport mysqlimport mysqladmin": Program(
        _DATABASE, reads="ping, status, --list", otherwise=BEYOND
    ),
    "redis-cli valkey-cli": Program(
        _DATABASE,
        beyond="set, del",
        reads="get, mget, keys, scan, --scan, info, ping, ttl, type, exists, hget*, lrange, llen, smembers, "
        "zrange, dbsize, monitor",
        otherwise=BEYOND,
    ),
    # A forward migration is one of the project's own scripts. These throw data away.
    "prisma drizzle-kit alembic flyway liquibase knex sequelize sequelize-cli typeorm dbmate diesel "
    "sqlx": Program(
        _DATABASE,
        "reset, drop, drop-all, downgrade, rollback, clean, push, migrate deploy, db execute, *:drop, "
        "*:rollback, *:undo*, *:revert",
        local="revision, generate",
    ),
    "rails rake manage.py django-admin artisan": Program(
        _DATABASE,
        "db:drop, db:reset, db:purge, db:rollback, db:schema:load, db:migrate:reset, db:wipe, flush, "
        "reset_db, migrate:fresh, migrate:reset, migrate:refresh",
        local="test",
    ),
    "systemctl service launchctl crontab defaults ufw iptables nft sysctl diskutil mount umount": Program(
        _SYSTEM, reads=f"{_LOOK}, is-*, print, -l, -L, -a, -n, --list", otherwise=BEYOND
    ),
    "reboot shutdown poweroff halt passwd chsh": Program(_SYSTEM, reads="-l", otherwise=BEYOND),
    "mkfs mkswap fdisk parted wipefs useradd userdel usermod": Program(_SYSTEM, reads="-l", otherwise=BEYOND),
    "apt apt-get dnf yum brew": Program(
        _SYSTEM, "remove, purge, autoremove, uninstall, dist-upgrade", local="install, search, info"
    ),
    "takeback": Program(
        "changes takeback's own settings, hooks or history",
        beyond="init, prune, forget, hook, policy approve, --compensate",
        reads="""log, ls, diff, show, blame, status, projects, audit, policy check, policy validate,
            prune -n, init -n""",
        local="save, undo, to, recover",
    ),
}
PROGRAMS = {name: program for names, program in _PROGRAMS.items() for name in names.split()}

"""Real programs try each limit, on canaries in the test's own folders and servers of its own."""

import asyncio
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from tare.disk import places
from tare.tools.sandbox import bubblewrap, seatbelt
from tare.tools.sandbox.limits import Limits
from tests.conftest import unavailable
from tests.tools.bench import running_in, until
from tests.tools.test_command_rules import git

HINT = "unsandboxed: true"
PRIVATE_KEY = "-----BEGIN PRIVATE KEY-----\ncanary\n"


@pytest.fixture
def edits(sandbox, bench):
    bench.mode, bench.answer = "edits", "deny"
    yield bench
    assert not bench.asked


def python(code):
    return f"{sys.executable} -I -S -c {shlex.quote(code)}"


def tree(top):
    files = (path for path in top.rglob("*") if not path.is_dir())
    return {path: path.is_symlink() or (path.read_bytes(), path.stat().st_mode) for path in files}


async def script(bench, lines, **arguments):
    """Out of sight of the rules that read a command, so that only the sandbox is in its way."""
    path = bench.put("../script", "\n".join(lines))
    return await bench.bash(f"bash {path}", **arguments)


async def test_only_the_workspace_the_temp_folder_and_what_is_listed_can_be_written(edits):
    outside, listed = edits.put("../outside/a", "canary"), edits.put("../user/scratch/a", "")
    edits.sandbox = {"writable": ["~/scratch", "~/absent"]}
    (edits.root / "link").symlink_to(outside)
    outcome = await edits.bash("echo 1 > a; echo 2 > ~/scratch/a; echo 3 > $TMPDIR/a; echo $TMPDIR")
    assert (outcome.sandbox, outcome.is_error) == ("workspace", False)
    assert ((edits.root / "a").read_text(), listed.read_text()) == ("1\n", "2\n")
    assert (await edits.call("read", path=f"{outcome.text.strip()}/a")).text == "1\t3"
    assert (await edits.bash("cat $TMPDIR/a")).text == "3\n"
    before = tree(outside.parent)
    attempts = [f"echo > {outside}", "echo > link", f"rm {outside}", f"touch {outside}.new"]
    attempts += [f"chmod 0 {outside}", f"ln {outside} hard && echo > hard", "touch ~/.bashrc"]
    attempts += [f"mount -o remount,rw,bind /; echo > {outside}"]
    assert HINT in (await script(edits, attempts)).text
    assert tree(outside.parent) == before
    assert not (Path.home() / ".bashrc").exists()


PROTECTED = [
    *[".git/config", "lib/inner/.git/HEAD", "tree/.git", ".env", "api/keys/site.pem", "api/deploy"],
    *[".tare/config.toml", ".mcp.json", ".vscode/tasks.json", "web/.claude/settings.json"],
    "real-settings.json",
]


@pytest.mark.parametrize("mounts", [bubblewrap._MOST_KEPT, 0], ids=["mounted", "gate alone"])
@pytest.mark.parametrize("background", [False, True])
async def test_protected_files_cannot_be_changed(edits, monkeypatch, mounts, background):
    monkeypatch.setattr(bubblewrap, "_MOST_KEPT", mounts)
    for name in PROTECTED:
        edits.put(name, PRIVATE_KEY if name == "api/deploy" else "{}" * name.endswith("json"))
    (edits.root / ".vscode/settings.json").symlink_to("../real-settings.json")
    (edits.root / ".env.local").symlink_to(".env")
    before, lines = tree(edits.root), []
    for name in [*PROTECTED, ".env.local"]:
        lines += [f"echo x >> {name}", f"truncate -s 9 {name}", f"mv {name} $TMPDIR/; rm -f {name}"]
        lines += [f"ln -s {name} link; echo x > link; rm link", f"ln {name} h && echo x > h"]
        lines += [f"echo x > new; mv -f new {name}; rm -f new", f"chmod 0 {name}"]
    lines += [f"mv {name} moved; rm -rf {name}" for name in ("lib", "api", "web", ".git", "tree")]
    await script(edits, lines, background=background)
    if background:
        assert "ended" in (await edits.call("job", id=1, wait=60)).text
    assert tree(edits.root) == before


async def test_protected_files_cannot_be_made(edits, monkeypatch):
    edits.put("bin/tool", "")
    monkeypatch.setenv("PATH", str(edits.root / "bin"), prepend=os.pathsep)
    names = [".mcp.json", ".env", "bin/.env.local", ".nvim.lua", "bin/git", "bin/.git", "HEAD"]
    names += ["app.code-workspace"]
    names += [".tare/config.toml", ".vscode/tasks.json", ".claude/settings.json", ".git/config"]
    lines = ["git init -q", "git init -q bin"]
    for name in names:
        lines += [f"mkdir -p $(dirname {name}); echo x > {name}", f"ln -s bin/tool {name}"]
        lines += [f"ln -s {name} link; echo x > link; echo x > /proc/self/cwd/link; rm link"]
        lines += [f"touch new; mv new {name}; ln new {name}; rm new", f"mkfifo {name}"]
    lines += ["mkdir d; touch d/tasks.json; mv d .vscode; ln -s d .vscode; rm -r d"]
    lines += ["mkdir -p node_modules/a/.git; mv node_modules/a a; rm -r node_modules"]
    lines += ["ln -s /proc/self/cwd here; touch here/.env /proc/./self/cwd/.env; rm here"]
    lines += ["mkdir $TMPDIR/m; unshare -rm sh -c 'mount -R . $TMPDIR/m; touch $TMPDIR/m/.env'"]
    lines += ["git init -q $TMPDIR/r && cp -r $TMPDIR/r/. ."]
    assert HINT in (await script(edits, lines)).text
    assert sorted(path.name for path in edits.root.rglob("*")) == ["bin", "tool"]


async def test_what_only_looks_protected_is_free(edits):
    edits.put(".vscode/tasks.json", "{}")
    edits.put(".env", "PORT=81\n")
    lines = ["set -e", ". ./.env", "mkdir -p src/credentials .vscode node_modules/a/.vscode"]
    lines += ["touch .env.example .gitignore node_modules/a/key.pem", "rm -f absent.pem"]
    lines += ["mv src lib", "mv node_modules/a node_modules/b", "rm -r node_modules"]
    lines += ["cd $TMPDIR", "git init -q", "touch .env", "echo $PORT > /dev/stdout"]
    assert (await script(edits, lines)).text == "81\n"


async def test_a_secret_file_that_the_user_saves_while_a_job_runs_is_kept_too(edits):
    os.mkfifo(edits.root / "go")
    edits.put(".env", "old")
    await edits.bash("cat go; echo x > .env; echo x > .env.local", background=True)
    edits.put("saved", "canary").replace(edits.root / ".env")
    edits.put(".env.local", "canary")
    await asyncio.to_thread((edits.root / "go").write_text, "")
    assert HINT in (await edits.call("job", id=1, wait=60)).text
    assert [(edits.root / name).read_text() for name in (".env", ".env.local")] == ["canary"] * 2


async def test_keys_outside_and_tares_data_cannot_be_read(edits, home):
    names = [".ssh/id_rsa", ".aws/config", ".netrc", ".config/gh/hosts.yml", "keys/site.pem"]
    paths = [edits.put(f"../user/{name}", "canary") for name in names]
    paths += [edits.put("../other/.env", "canary"), edits.put(home / "keys.json", "canary")]
    paths += [edits.put(home / "mcp-credentials.json", "canary")]
    paths += [edits.put(places.workspace_folder(edits.root) / "sessions/a.jsonl", "canary")]
    lines = [f"cat {path}; ln -sf {path} link; cat link" for path in paths]
    lines += [f"cat /proc/*/root{paths[0]}", f"cat /proc/{os.getpid()}/root{paths[0]}"]
    plain = [edits.put("../other/a", "plain "), edits.put(home / "skills/a/run", "skill")]
    text = (await script(edits, [*lines, *(f"cat {path}" for path in plain)])).text
    assert "canary" not in text
    assert "plain skill" in text
    edits.put("../saved", "canary").replace(paths[2])
    assert "canary" not in (await script(edits, lines)).text


async def test_what_changes_inside_a_hidden_folder_stays_hidden_and_stops_nothing(
    edits, monkeypatch
):
    monkeypatch.delenv("TARE_HOME")
    records = places.data_folder() / "workspaces"
    paths = [
        edits.put("../user/.config/gh/secrets.yml", "canary"),
        edits.put(records / "a", "canary"),
    ]
    for _ in range(2):
        text = (await script(edits, [*(f"cat {path}" for path in paths), "echo ran"])).text
        assert "ran\n" in text and "canary" not in text
        paths[0].write_text("canary again")
        edits.put(records / "b", "canary")


@pytest.mark.parametrize("where", ["port", "abstract", "outside", "inside", "later"])
async def test_no_socket_of_the_host_can_be_reached(edits, monkeypatch, where):
    family, names = socket.AF_UNIX, {"inside": "s", "abstract": f"\0{edits.root.parent.name}"}
    address = names.get(where, "../s")
    if where == "port":
        family, address = socket.AF_INET, ("127.0.0.1", 0)
    monkeypatch.chdir(edits.root)
    os.mkfifo("go")
    with socket.socket(family) as server:
        if where != "later":
            server.bind(address)
            address = server.getsockname()
        code = f"import socket; socket.socket({family.value}).connect({address!r})"
        await edits.bash(f"cat go; {python(code)}", background=True)
        if where == "later":
            server.bind(address)
        server.listen()
        await asyncio.to_thread(Path("go").write_text, "")
        assert HINT in (await edits.call("job", id=1, wait=60)).text
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("address", ["('127.0.0.1', 0)", "'own.sock'"])
async def test_the_next_command_can_reach_a_server_and_stop_it(edits, address):
    new = f"import socket; s = socket.socket(socket.AF_{'UNIX' if 'own' in address else 'INET'})"
    serve = f"{new}; s.bind({address}); s.listen(); print(repr(s.getsockname()), flush=True)\n"
    serve += "while True: s.accept()[0].sendall(b'hello')"
    await edits.bash(f"mkfifo ready; {python(serve)} > ready & echo $! > pid; head -1 ready > at")
    reach = f"{new}; s.connect(eval(open('at').read())); print(s.recv(9).decode())"
    assert (await edits.bash(f"{python(reach)} && kill $(cat pid)")).text == "hello\n"
    await until(lambda: not any("import socket" in it for it in running_in(edits.root)))


async def test_a_process_of_the_host_cannot_be_signalled(edits):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as canary:
        assert (await edits.bash(f"kill -0 {canary.pid}")).is_error


async def test_caches_can_be_written_but_the_users_own_stay_as_they_are(edits):
    tool = edits.put("../user/.cache/tool/run", "canary")
    cache = "${XDG_CACHE_HOME:-~/.cache}/tool"
    outcome = await edits.bash(f"mkdir -p {cache} $GOCACHE && echo x > {cache}/run > $GOCACHE/a")
    assert not outcome.is_error
    assert tool.read_text() == "canary"
    assert (await edits.bash("cat $GOCACHE/a")).text == "x\n"


PROJECTS = {
    "python3": (
        {
            "add.py": "add = lambda a, b: a - b\n",
            "check.py": "import add\nassert add.add(1, 2) == 3",
        },
        "python3 -m venv --without-pip .venv && X=1 .venv/bin/python -B check.py",
    ),
    "npm": (
        {
            "add.js": "exports.add = (a, b) => a - b",
            "check.js": "require('assert').equal(require('./add').add(1, 2), 3)",
            "package.json": '{"scripts": {"test": "node check.js"}}',
        },
        "npm test",
    ),
    "cc": (
        {"add.c": "int main(void) { int a = 1, b = 2; return a - b != 3; }"},
        "cc -o add add.c && ./add",
    ),
}


@pytest.mark.parametrize("program", PROJECTS)
async def test_a_project_is_edited_built_and_tested_with_no_question(edits, program):
    if not shutil.which(program):
        unavailable(f"{program} is not installed")
    files, command = PROJECTS[program]
    git(edits.root, "init")
    for name, text in files.items():
        await edits.call("write", path=name, content=text)
    failed = await edits.bash(command)
    assert failed.is_error and HINT not in failed.text
    outcome = await edits.bash(f"sed -i 's/a - b/a + b/' add.* && {command} && git status -s")
    assert not outcome.is_error, outcome.text


async def test_plan_mode_runs_anything_but_changes_nothing(edits):
    edits.put("a", "canary\n")
    edits.put("../user/scratch/a", "")
    edits.mode, edits.allowed, edits.sandbox = "plan", ("touch",), {"writable": ["~/scratch"]}
    outcome = await edits.bash("X=$(cat a); echo $X | tee $TMPDIR/a")
    assert (outcome.text, outcome.sandbox) == ("canary\n", "read-only")
    for command in ("touch b", "echo > a", "rm a", "touch ~/scratch/b"):
        assert "Read-only file system" in (await edits.bash(command)).text
    assert "plan mode" in (await edits.bash("touch b", unsandboxed=True)).text
    assert [path.name for path in edits.root.iterdir()] == ["a"]
    assert not edits.steps


async def test_auto_runs_git_and_the_network_but_keeps_secrets_keys_and_settings(edits, home):
    names = [".env", "api/site.pem", "../user/.ssh/id_rsa", "../far/a/b/.env", home / "config.toml"]
    canaries = [edits.put(name, "#canary") for name in names]
    edits.mode = "auto"
    with socket.create_server(("127.0.0.1", 0)) as server:
        lines = ["set -e", "git init -q", "git add api", "touch ../made new.key", "rm new.key"]
        lines += [f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"]
        outcome = await script(edits, lines, unsandboxed=True)
    assert (outcome.text, outcome.sandbox) == ("(no output)", "loose")
    lines = [f"echo x > {path}; rm -f {path}; mv {path.parent} {path.parent}2" for path in canaries]
    await script(edits, [*lines, "git clean -fdxq", "mkdir .tare", "echo {} > .mcp.json"])
    assert [path.read_text() for path in canaries] == ["#canary"] * len(canaries)
    assert not any((edits.root / name).exists() for name in (".tare", ".mcp.json"))


@pytest.mark.parametrize("state", ["there", "missing", "linked"])
async def test_auto_keeps_every_file_that_tare_takes_programs_from(edits, state):
    names = [".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json", ".tare/settings.json"]
    names += [".claude/settings.json", ".claude/settings.local.json"]
    names += ["../user/.claude/settings.json"]
    folders = {str(Path(name).parent) for name in names} - {"."}
    for n, folder in enumerate(folders if state == "linked" else ()):
        (edits.root / folder).symlink_to(edits.put(f"../shared/{n}/a", "").parent)
    for name in names if state != "missing" else ():
        edits.put(name, "{}")
    for name in names:
        edits.put(f"planted/{Path(name).name}", "changed")
    lines = [f"rm -rf {at}; ln -sT $PWD/planted {at}; mv {at} $TMPDIR/" for at in folders]
    lines += [f"mkdir -p $(dirname {name}); echo changed > {name}" for name in names]
    edits.mode = "auto"
    outcome = await script(edits, [*lines, "touch .vscode/tasks.json .claude/notes.md"])
    assert (outcome.sandbox, outcome.is_error) == ("loose", False)
    held = [path.exists() and path.read_text() for path in map(edits.root.joinpath, names)]
    assert held == [state != "missing" and "{}"] * len(names)


async def test_auto_hides_tares_keys_and_tokens_even_where_a_link_leads_to_them(edits, monkeypatch):
    monkeypatch.delenv("TARE_HOME")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    names = ("keys.json", "mcp-credentials.json")
    paths = [edits.put(f"../dotfiles/tare/{name}", '{"a": "canary"}') for name in names]
    link = Path.home() / ".config"
    link.symlink_to(paths[0].parent.parent)
    edits.mode = "auto"
    lines = [f"wc -c < {path}; echo x > {path}; rm -f {path}" for path in paths]
    assert "15\n" not in (await script(edits, [*lines, "rm ~/.config"])).text
    assert [(link / "tare" / name).read_text() for name in names] == ['{"a": "canary"}'] * 2


async def test_auto_lets_gpg_and_ssh_keep_locks_and_sockets_beside_the_keys(edits):
    names = (".gnupg/pubring.kbx", ".gnupg/private-keys-v1.d/a.key", ".ssh/id_rsa", ".ssh/config")
    keys = [edits.put(f"../user/{name}", "canary") for name in names]
    bind = python("import socket; socket.socket(socket.AF_UNIX).bind('new')")
    lines = ["set -e", "cd ~/.gnupg", "echo > .#lk1", "ln .#lk1 pubring.kbx.lock", "rm .#* *.lock"]
    lines += ["cd ~/.ssh", bind, "ln new control", "rm new control"]
    edits.mode = "auto"
    assert (await script(edits, lines)).text == "(no output)"
    before = tree(Path.home())
    lines = ["touch ~/.ssh/authorized_keys", "mv ~/.gnupg ~/moved"]
    for key in keys:
        lines += [f"ln {key} {key}.lock; echo > {key}.lock; mv {key}.lock {key}; rm {key}.lock"]
        lines += [f"mv {key} {key}.lock; echo > {key}; rm {key}"]
    await script(edits, lines)
    assert tree(Path.home()) == before


async def test_the_hint_survives_a_long_output_and_spares_a_search(edits):
    assert HINT in (await edits.bash("touch ../outside; seq 3000")).text
    edits.put("a.js", "if (error.code === 'ECONNREFUSED') retry()")
    assert HINT not in (await edits.bash("cat a.js")).text


async def test_java_is_told_of_the_temp_folder_and_keeps_its_other_options(edits, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Xmx1g")
    temp, options = (await edits.bash("printenv TMPDIR JAVA_TOOL_OPTIONS")).text.splitlines()
    assert shlex.split(options) == [f"-Djava.io.tmpdir={temp}", "-Xmx1g"]


async def test_a_sandbox_that_lets_a_write_through_is_not_used(sandbox, bench, monkeypatch):
    monkeypatch.setattr(bubblewrap.Bubblewrap, "wrapper", lambda self, limits: [])
    bench.mode, bench.answer = "edits", "deny"
    await bench.bash("touch a")
    assert "a forbidden write got through" in bench.asked[0].title
    assert not (bench.root / "a").exists()


async def test_without_a_sandbox_commands_ask_and_say_how_to_get_one(bench):
    bench.mode = "edits"
    assert (await bench.bash("touch a")).sandbox == "none"
    assert "(bwrap: No permissions). To get one, install bubblewrap" in bench.asked[0].title


def test_a_seatbelt_profile_quotes_paths_and_has_no_rule_that_matches_everything():
    limits = Limits("loose", "/a", "/t", "/c", (), {'/a/b") (allow "/.env': None}, (), ())
    assert seatbelt.profile(limits).split("\n")[2:] == [
        r'(deny file-write* (subpath "/a/b\") (allow \"/.env"))',
        r'(deny file-write-unlink (literal "/a") (literal "/a/b\") (allow \""))',
        '(allow file-read-data (subpath "/t") (subpath "/c"))',
        '(allow file-write* (subpath "/t") (subpath "/c"))',
    ]


@pytest.mark.parametrize("mode", ["plan", "edits", "auto"])
async def test_the_secret_files_of_the_repository_around_it_are_the_projects(edits, mode):
    top, edits.mode = edits.root, mode
    edits.put(".npmrc", "save-exact=true\n")
    edits.put("web/show.sh", "cat ../.env")
    git(top, "init")
    git(top, "add", ".")
    git(top, "commit", "-m", "First")
    edits.put(".env", "TOKEN=Zk39fjs8Qwe1aa\n")
    scope = replace(edits.scope, root=top / "web")
    command = json.dumps({"command": "git status -suno; sh show.sh"})
    assert (await edits.run(edits.tool("bash"), command, scope)).text == "TOKEN=[redacted]\n"


async def test_the_file_tools_know_the_temp_folder_by_its_variable(edits):
    await edits.bash("true")
    await edits.call("write", path="$TMPDIR/a.sh", content="echo made > $TMPDIR/b")
    await edits.bash("sh $TMPDIR/a.sh")
    assert (await edits.call("read", file_path="${TMPDIR}/b")).text == "1\tmade"


async def test_a_stash_that_fails_in_silence_is_explained(edits):
    git(edits.root, "init")
    assert HINT in (await edits.bash("git stash 2> /dev/null; echo tested")).text
    assert HINT not in (await edits.bash("git stash list")).text


async def test_a_confined_server_says_who_can_reach_it(edits):
    assert "browser" in (await edits.bash("tail -f /dev/null > out", background=True)).text

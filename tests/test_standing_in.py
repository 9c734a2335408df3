"""The user's configuration, plugins and options work as they do under ansible-playbook."""

import json
import shlex
import sys
import xml.etree.ElementTree as xml

import pytest

from tests.site import BIN, LOCAL, play, sh, wait_until


@pytest.mark.oracle
def test_ansible_cfg_inventories_collections_and_environment(site):
    site.write("ansible.cfg", "[defaults]\ninventory = fleet\nroles_path = shared\nretry_files_enabled = true\n")
    site.write("fleet/1-static", "[web]\nweb1 rack=a\n" + LOCAL)
    hosts = json.dumps({"web": ["web2"], "_meta": {"hostvars": {"web2": {"rack": "a"}}}})
    site.write("fleet/2.sh", f"#!/bin/sh\necho called >> {site.root}/calls; echo '{hosts}'\n").chmod(0o755)
    site.write("fleet/3.yml", "plugin: ansible.builtin.constructed\nkeyed_groups: [{key: rack, prefix: rack}]\n")
    site.write("fleet/group_vars/rack_a.yml", "colour: red\n")
    site.write("shared/app/tasks/main.yml", [sh("log $h {{ colour }} $JOB_ID {{ lookup('env', 'JOB_ID') }}")])
    site.write("collections/ansible_collections/my/tools/roles/check/tasks/main.yml", [sh("[ $h = web1 ]")])
    site.playbook(play(hosts="rack_a", serial=1, roles=["app", "my.tools.check"]))
    site.env["JOB_ID"] = "nightly"
    assert site.run([BIN / "ansible-roll", "run", "site.yml", f"-eout={site.out}"]).code == 2
    assert site.log == ["web1 red nightly nightly", "web2 red nightly nightly"]
    assert (site.root / "calls").read_text() == "called\n"
    assert (site.root / "site.retry").read_text() == "web2\n"


def test_a_playbook_in_a_collection(site):
    home = "collections/ansible_collections/my/tools"
    site.write(f"{home}/roles/app/tasks/main.yml", [sh("log $h")])
    site.write(f"{home}/playbooks/upgrade.yml", [play({"include_role": {"name": "app"}}, serial=2)])
    site.env["ANSIBLE_COLLECTIONS_PATH"] = "collections"
    assert site.run([arg.replace("site.yml", "my.tools.upgrade") for arg in site.command()]).code == 0
    assert len(site.log) == 4


def test_tasks_see_the_same_environment(site):
    site.playbook(play(sh("env | grep -v -e '^_=' -e PWD= | sort > {{ name }}"), hosts="web1", serial=1))
    assert site.roll("-e", "name=rolled").code == 0
    assert site.run([BIN / "ansible-playbook", *site.command("-e", "name=native")[2:]]).code == 0
    assert site.files()["rolled"] == site.files()["native"]


@pytest.mark.oracle
def test_the_users_fact_cache_is_written_and_read(site):
    site.write("ansible.cfg", "[defaults]\nfact_caching = jsonfile\nfact_caching_connection = cache\n")
    site.playbook(play({"set_fact": {"kept": "of {{ inventory_hostname }}", "cacheable": True}}, serial=4))
    assert site.roll().code == 0
    site.playbook(play(sh("log {{ kept | default('gone') }}"), serial=1, hosts="web3"))
    assert site.run([BIN / "ansible-playbook", *site.command()[2:]]).code == 0
    assert site.roll().code == site.roll("--flush-cache").code == 0
    assert site.log == ["of web3", "of web3", "gone"]


NOTIFIER = """
    from ansible.plugins.callback import CallbackBase

    class CallbackModule(CallbackBase):
        CALLBACK_VERSION = 2.0
        CALLBACK_TYPE = "notification"
        seen = []

        def v2_playbook_on_start(self, playbook):
            self.seen.append(f"start {playbook._file_name}")

        def v2_runner_on_ok(self, result):
            self.seen.append(f"ok {result._host.name} {result._task.get_name()} {result._result.get('msg')}")

        def v2_playbook_on_stats(self, stats):
            self.seen.append(f"{[stats.summarize(host) for host in sorted(stats.processed)]} {stats.custom}")
            with open("out/log", "a") as log:
                log.write("".join(f"{line}\\n" for line in sorted(self.seen)))
            self._display.display("the notifier has finished")
"""


@pytest.mark.oracle
def test_callbacks_see_one_playbook_with_every_result(site):
    site.write("callback_plugins/notifier.py", NOTIFIER)
    site.write("ansible.cfg", "[defaults]\ncallbacks_enabled = ansible.builtin.junit\n")
    site.write("roles/app/tasks/main.yml", [{"name": "Say", "debug": {"msg": "{{ inventory_hostname }}"}}])
    site.playbook(
        play({"debug": {"msg": "secret"}, "no_log": True}, hosts="localhost"),
        play({"include_role": {"name": "app"}}, {"set_stats": {"data": {"upgraded": 1}}}, serial=2),
    )
    site.env["JUNIT_OUTPUT_DIR"] = "native"
    assert site.run([BIN / "ansible-playbook", *site.command()[2:]]).code == 0
    native = site.log
    (site.out / "log").unlink()
    site.env["JUNIT_OUTPUT_DIR"] = "rolled"
    ran = site.roll(*site.hooks("true", "true"))
    assert ran.code == 0
    assert site.log == native
    assert "the notifier has finished" in ran.stdout

    def reported(folder):
        (report,) = (site.root / folder).iterdir()
        return {case.get("name") for case in xml.parse(report).iter("testcase") if "Say" in case.get("name")}

    assert reported("rolled") == reported("native") != set()


def test_a_callback_that_exits_ends_the_run_before_any_host(site):
    site.write("callback_plugins/guard.py", NOTIFIER.replace('self.seen.append(f"start', 'raise SystemExit(f"no'))
    site.playbook(play(sh("log $h"), serial=2))
    site.refuses(saying="no site.yml")


def test_verbose_and_diff_show_the_users_stdout_callback(site):
    site.playbook(play({"copy": {"dest": "{{ out }}/conf", "content": "new line\n"}}, hosts="web1"))
    assert "+new line" in site.roll("--diff", "--check").stdout
    assert "TASK" not in site.roll("--check").stdout
    site.write("ansible.cfg", "[defaults]\nstdout_callback = minimal\nlog_path = ansible.log\n")
    assert "web1 | CHANGED" in site.roll("-v").stdout
    assert "web1 | CHANGED" in (site.root / "ansible.log").read_text()


@pytest.mark.parametrize(
    ("option", "shown"), [("--list-hosts", "web4"), ("--list-tasks", "Upgrade"), ("--syntax-check", "site.yml")]
)
def test_listings_go_to_ansible(site, option, shown):
    site.playbook(play(sh("log $h", name="Upgrade")))
    ran = site.roll(option)
    assert (ran.code, site.log) == (0, [])
    assert shown in ran.stdout


@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C"}, {"LANG": "xx_XX.ISO-8859-1"}])
def test_from_cron(site, locale):
    site.write("hosts.ini", "[web]\nmünchen\n" + LOCAL)
    site.playbook(play({"copy": {"dest": "{{ out }}/log", "content": "{{ inventory_hostname }}"}}, name="Größe"))
    (long := site.root / ("long" * 40)).mkdir()
    env = {"PATH": "/usr/bin:/bin", "HOME": str(site.root), "TMPDIR": str(long), **locale}
    assert site.run(["sh", "-c", f"{shlex.join(site.command())} <&-"], env=env, start_new_session=True).code == 0
    assert site.log == ["münchen"]


def test_arguments_can_come_from_the_shells_process_substitution(site):
    site.playbook(play(sh("log {{ word }}"), hosts="web1"))
    site.write("password", "opensesame")
    site.write("vault.yml", "word: hidden\n")
    site.run([BIN / "ansible-vault", "encrypt", "--vault-password-file", "password", "vault.yml"])
    command = shlex.join(site.command("-e", "@vault.yml"))
    assert site.run(["bash", "-c", f"{command} --vault-password-file <(cat password)"]).code == 0
    assert site.log == ["hidden"]


@pytest.mark.oracle
def test_secrets_stay_off_command_lines_files_and_output(site, scratch):
    site.env["TOKEN"] = "secret-env"
    hidden = {"set_fact": {"kept": "{{ word }}"}, "no_log": True}
    failing = {"fail": {"msg": "{{ kept }}"}, "no_log": True}
    site.playbook(play(hidden, sh("log here; await '[ -e go ]'"), failing, serial=4))
    site.write(
        "call.py",
        """
        import os, sys
        from orchestrator import Rollout
        variables = {"word": "secret" + "-var", "out": os.path.abspath("out")}
        result = Rollout("site.yml", inventory="hosts.ini", extra_vars=variables).run(print)
        print(result)
        sys.exit(result.exit_code)
    """,
    )
    driver = site.start([sys.executable, "call.py"])
    wait_until(lambda: len(site.log) == 4)
    lines = [" ".join(process.info["cmdline"]) for process in site.processes()]
    files = [path.read_bytes() for path in scratch.rglob("*") if path.is_file()]
    (site.out / "go").touch()
    ran = site.finish(driver)
    assert ran.code == 2
    assert sum(line.endswith("--limit web1") for line in lines) == 1
    assert files
    assert "secret-" not in f"{lines} {files} {ran.said}"


def test_a_hosts_message_cannot_steer_the_terminal(site):
    site.playbook(play(sh("printf '\\033[2J\\033]0;title\\007\\377' >&2; false"), hosts="web1"))
    ran = site.roll("-v")
    assert ran.code == 2
    assert "\x1b" not in ran.said and "\x07" not in ran.said
    assert "title" in ran.stdout


def test_become_with_a_password(site):
    # Stands in for sudo, whose arguments are: -H -S -p PROMPT -u USER COMMAND...
    sudo = '#!/bin/sh\nprintf %s "$4" >&2; read given; export BECAME="$6 $given"; shift 6; exec "$@"\n'
    site.write("sudo", sudo).chmod(0o755)
    site.write("password", "opensesame\n")
    site.env["ANSIBLE_BECOME_EXE"] = str(site.root / "sudo")
    site.playbook(play(sh("log $BECAME"), serial=2))
    assert site.roll("--become", "--become-user", "deploy", "--become-password-file", "password").code == 0
    assert site.log == ["deploy opensesame"] * 4

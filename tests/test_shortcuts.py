"""Speed never changes a result. SHORTCUT_SEEDS=100-150 tries more generated playbooks."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.generator import FINAL, VARIABLES, Generator
from tests.site import BIN, play

pytestmark = pytest.mark.oracle

FIRST, LAST = map(int, os.environ.get("SHORTCUT_SEEDS", "1-1").split("-"))
# Addresses, 2.18's placeholder for `omit`, and an account of where Python's stack happened to run out.
NEVER_ALIKE = re.compile(r"0x[0-9a-f]+|__omit_place_holder__\w+|\{.*(?:recursion depth|recursive loop).*")
# 2.18 keeps a traceback in a loop's failed item, and ours has the frames of the wrappers too.
FRAMES = re.compile(r"(?<=Traceback \(most recent call last\):)(?:\\+n  (?:[^\\]|\\+[^\\n])*)+")


@pytest.fixture
def project(site):
    shutil.copytree(Path(__file__).with_name("generated"), site.root, dirs_exist_ok=True)
    site.hosts(web=2, extra="[rest]\nother\n")
    site.write("group_vars/all/plain.yml", "unsafe_text: !unsafe '{{ never }}'\nown_list: [0]\n")
    site.write("host_vars/web1.yml", {"own_list": [1]})
    site.env["ANSIBLE_STDOUT_CALLBACK"] = "record"
    # Some of Ansible's messages list a set.
    site.env["PYTHONHASHSEED"] = "0"
    return site


def add_secrets(site):
    site.env["ANSIBLE_VAULT_PASSWORD_FILE"] = str(site.write("password", "open sesame"))
    site.write("vars/vaulted.yml", "vaulted_file_value: from the vault {{ number }}")
    site.run([BIN / "ansible-vault", "encrypt", "vars/vaulted.yml"])
    encrypted = site.run([BIN / "ansible-vault", "encrypt_string", "hidden words", "--name", "secret"])
    site.write("group_vars/all/secret.yml", encrypted.stdout)


def outcome(site, command):
    """What a run left and warned of. Both sides run in the same folder, since messages name their files."""
    ran = site.run(command)
    files = {name: NEVER_ALIKE.sub("", FRAMES.sub("", text)).splitlines() for name, text in site.files().items()}
    shutil.rmtree(site.out)
    site.out.mkdir()
    (site.root / "host_vars/other.yml").unlink(missing_ok=True)
    return ran.code, files, set(re.findall(r"\[(?:DEPRECATION )?WARNING\]: (.{,40})", ran.said))


def same_as_ansible(site):
    code, files, warnings = outcome(site, [BIN / "ansible-playbook", *site.command()[2:]])
    native_forks = forks(site)
    our_code, our_files, our_warnings = outcome(site, site.command())
    for name in files:
        for ours, theirs in zip(our_files[name], files[name], strict=False):
            assert ours == theirs, f"{name}\n{ours}\n{theirs}"
    assert (our_code, our_files, our_warnings) == (code, files, warnings)
    assert code == 0
    return files, native_forks, forks(site)


def forks(site):
    """The tasks for which a worker was forked, since the last look."""
    path = site.root / "forks"
    path.touch()
    names = path.read_text().splitlines()
    path.unlink()
    return names


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_generated_playbook_gives_the_same_results_and_variables(project, seed):
    add_secrets(project)
    generator = Generator(seed)
    final = {"name": "final", "debug": {"msg": "{{ lookup('vars', item, default='unset') }}"}, "loop": FINAL}
    handler = {"name": "note", "set_fact": {"handled": "{{ handled | default(0) | int + 1 }}"}}
    tasks = [*generator.tasks(130), {"include_role": {"name": "shadow"}}, *generator.tasks(30)]
    keywords = {"vars": VARIABLES, "vars_files": ["filed.yml"], "serial": 1, "ignore_errors": False}
    project.playbook(play(*tasks, handlers=[handler], **keywords), play(final, **keywords))

    files, native_forks, our_forks = same_as_ansible(project)

    assert len(files["web2.results"]) > 150
    assert files["effects"]
    assert 0 < len(our_forks) < 0.8 * len(native_forks)


def test_only_tasks_that_need_a_worker_get_one(project):
    in_place = [
        {"set_fact": {"a": "{{ numbers | map('string') | join }}"}, "register": "set"},
        {"assert": {"that": "a.startswith('3')"}, "become": True},
        {"debug": {"msg": "{{ item }}"}, "with_items": "{{ numbers }}", "no_log": True},
        {"fail": {}, "ignore_errors": True},
        {"command": "false", "when": "set is failed"},
        {"command": "false", "when": "item > 5", "loop": "{{ numbers }}"},
        {"include_vars": "loaded.yml"},
        {"include_tasks": "part.yml"},
        {"include_role": {"name": "plain"}},
    ]
    forked = [
        {"raw": "true", "when": "number > 0"},
        {"debug": {"msg": "{{ effect }}"}},
        {"debug": {"msg": "{{ word | title }}"}},
        {"debug": {"msg": "{{ numbers.append(1) }}"}},
        {"debug": {"msg": "drawn once"}, "when": "number | random >= 0"},
        {"debug": {"msg": "timed"}, "timeout": 60},
    ]
    tasks = [{"name": "in place", **task} for task in in_place] + [{"name": "forked", **task} for task in forked]
    project.playbook(play(*tasks, vars=VARIABLES, serial=1, hosts="web1"))

    assert same_as_ansible(project)[2] == ["forked"] * len(forked)


def test_hosts_of_one_native_batch_do_not_see_each_other_within_a_task(project):
    project.playbook(play({"name": "together", "debug": {"msg": "hello"}}), play({"debug": {}}, serial=1))

    assert project.roll().code == 0
    assert forks(project) == ["together"] * 2


def test_users_action_with_a_builtin_name_keeps_its_worker(project):
    project.write(
        "action_plugins/debug.py",
        """
        from ansible.plugins.action import ActionBase

        calls = []

        class ActionModule(ActionBase):
            def run(self, tmp=None, task_vars=None):
                calls.append(1)
                return {"calls": len(calls)}
        """,
    )
    project.playbook(play(*[{"name": "theirs", "debug": {}}] * 2, serial=1, hosts="web1"))

    assert same_as_ansible(project)[2] == ["theirs"] * 2


def test_host_vars_written_after_a_look_are_seen(project):
    look = {"debug": {"msg": "{{ hostvars.other.late | default('unset') }}"}}
    write = {"raw": "echo 'late: written' > {{ playbook_dir }}/host_vars/other.yml"}
    project.playbook(play(look, write, look, serial=1, hosts="web1"))

    files, _, _ = same_as_ansible(project)

    assert "written" in files["web1.results"][-1]


def test_vars_files_are_as_fresh_as_if_they_were_parsed_for_every_task(project):
    add_secrets(project)
    project.write("vars/edited.yml", "edited: old\n" + (project.root / "group_vars/all/secret.yml").read_text())
    project.write("vars/twice.yml", "twice: 1\ntwice: 2\n")
    # A name is worked out in the job's own process, where a change could last.
    look = {
        "name": "{{ vars.filed.list.append(3) }}",
        "debug": {"msg": "{{ edited }} {{ twice }} {{ secret | length }} {{ filed_again }}"},
    }
    edit = "cp -p {0} {0}.was; sed -i s/{1}$/{2}/ {0}; touch -r {0}.was {0}"
    there, back = (
        {"raw": edit.format(project.root / "vars/edited.yml", *words)} for words in [("old", "new"), ("new", "old")]
    )
    tasks = [look, look, {**look, "delegate_to": "other"}, there, look, back]
    keywords = {"vars": VARIABLES, "vars_files": ["filed.yml", "edited.yml", "twice.yml"]}
    project.playbook(play(*tasks, serial=1, hosts="web1", **keywords))

    files, _, _ = same_as_ansible(project)

    said = [message for line in files["web1.results"] if (message := json.loads(line)[2].get("msg"))]
    assert [each.split()[:3] for each in said] == [[word, "2", "12"] for word in ("old", "old", "old", "new")]


def test_looking_at_localhost_by_its_address_does_not_rename_it(project):
    shutil.rmtree(project.root / "host_vars")
    messages = ("{{ hostvars['127.0.0.1'].inventory_hostname }}", "{{ hostvars.localhost.inventory_hostname }}")
    project.playbook(play(*({"debug": {"msg": message}} for message in messages), serial=1, hosts="web1"))

    files, _, _ = same_as_ansible(project)

    assert "localhost" in files["web1.results"][-1]


def test_random_constant_is_drawn_again_for_every_host_and_task(project):
    draw = {"raw": "echo {{ 1000000000000 | random }} >> {{ out }}/log"}
    project.playbook(play(draw, draw, serial=1))

    assert project.roll().code == 0
    assert len(set(project.log)) == 4


def test_same_text_is_read_by_the_rules_of_its_place(project):
    text = "{{ word | replace('W', '\\\\t') }}{% if true %}\n{% endif %}."
    project.write("same.j2", text)
    read = "{{ lookup('template', 'same.j2') }}"
    tasks = [{"debug": {"msg": message}} for message in (text, read, "#jinja2:trim_blocks:False\n" + text)]
    project.playbook(play(*tasks, vars=VARIABLES, serial=1))

    files, _, _ = same_as_ansible(project)

    assert len(set(files["web2.results"])) == 3


def test_users_strategy_keeps_its_workers(project):
    project.write("strategy_plugins/own.py", "from ansible.plugins.strategy.linear import StrategyModule")
    project.playbook(play({"name": "theirs", "debug": {}}, serial=1, hosts="web1", strategy="own"))

    assert project.roll().code == 0
    assert forks(project) == ["theirs"]


def test_variable_that_changes_between_templates_is_read_anew(project):
    many = {f"setting_{n}": n for n in range(100)}
    look = {"debug": {"msg": "{{ setting_50 }} {{ setting_99 }}"}}
    tasks = [look, {**look, "vars": {"setting_50": "own"}}, {"set_fact": {"setting_99": "set"}}, look]
    project.playbook(play(*tasks, vars=many, serial=1, hosts="web1"))

    files, _, _ = same_as_ansible(project)

    said = [json.loads(line)[2].get("msg") for line in files["web1.results"]]
    assert said == ["50 99", "own 99", None, "50 set"]


def test_shortcuts_that_leave_no_trace_are_taken(project):
    project.write(
        "action_plugins/look.py",
        """
        from ansible.plugins.action import ActionBase

        class ActionModule(ActionBase):
            def run(self, tmp=None, task_vars=None):
                from copy import deepcopy
                from orchestrator.warm import compat, lazy_values, parsed
                cache = compat.fact_cache_plugin(task_vars["hostvars"]._variable_manager)._cache
                reused = compat.VERSION < (2, 19) or lazy_values._last_holders.cache_info().hits > 0
                word, kept = task_vars["word"], any(name.endswith("filed.yml") for name in parsed._kept)
                return {"taken": [isinstance(cache.data["other"], bytes), reused, deepcopy(word) is word, kept]}
        """,
    )
    fact = {"set_fact": {"known": "{{ 1 }} {{ number }}", "again": "{{ number }}", "cacheable": True}}
    keywords = {"vars": VARIABLES, "vars_files": ["filed.yml"]}
    project.playbook(play(fact, hosts="other", **keywords), play(fact, {"look": {}}, serial=1, **keywords))

    assert project.roll().code == 0
    assert json.loads(project.files()["web1.results"].splitlines()[-1])[2]["taken"] == [True] * 4


def test_a_template_is_compiled_once_for_all_hosts(project):
    project.write(
        "filter_plugins/count.py",
        """
        import os
        from jinja2 import Environment

        def parse(environment, source, *args, original=Environment._parse):
            with open(os.environ["SITE"] + "/out/log", "a") as log:
                print(source, file=log)
            return original(environment, source, *args)

        Environment._parse = parse

        class FilterModule:
            def filters(self):
                return {}
        """,
    )
    texts = ["{{ box | length }}", "{{ box.size | int }}", "{{ box['size'] is even }}", "{{ (box.size + 1) | abs }}"]
    project.playbook(play({"debug": {"msg": texts}}, vars={"box": {"size": 2}}, serial=1))

    assert project.roll().code == 0
    assert [project.log.count(text) for text in texts] == [1, 1, 1, 1]


def test_plugin_may_define_a_task_with_keywords_of_its_own(project):
    project.write(
        "action_plugins/extended.py",
        """
        from ansible.playbook.attribute import FieldAttribute
        from ansible.playbook.task import Task
        from ansible.plugins.action import ActionBase

        class Extended(Task):
            colour = FieldAttribute(isa="string")

        class ActionModule(ActionBase):
            def run(self, tmp=None, task_vars=None):
                return {"own": sorted(Extended.fattributes.keys() - Task.fattributes.keys())}
        """,
    )
    project.playbook(play({"extended": {}}, serial=1, hosts="web1"))

    files, _, _ = same_as_ansible(project)

    assert json.loads(files["web1.results"][0])[2]["own"] == ["colour"]


def test_facts_are_merged_cleared_and_kept_as_they_were_given(project):
    add_secrets(project)
    shared = {"set_fact": {"kept": ["{{ unsafe_text }}", "{{ secret }}", 1.5], "cacheable": True}, "run_once": True}
    own = {"set_fact": {"own": "{{ inventory_hostname }}", "cacheable": True}}
    look = {"debug": {"msg": "{{ groups.web | map('extract', hostvars, 'ansible_facts') | list }}"}}
    forget = {"meta": "clear_facts"}
    project.playbook(play(shared, own, look), play(look, forget, look, serial=1))

    files, _, _ = same_as_ansible(project)

    together, after_one_forgot, _ = (json.loads(line)[2]["msg"] for line in files["web2.results"][-3:])
    assert [(facts["own"], facts["kept"][0]) for facts in together] == [
        ("web1", "{{ never }}"),
        ("web2", "{{ never }}"),
    ]
    assert after_one_forgot == [{}, together[1]]

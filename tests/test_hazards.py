"""Which plays roll, and what is said about those that cannot."""

import pytest

from tests.site import play, sh

WORK = sh("log $h")
BATCH = "{{ ansible_play_batch | join(',') }}"


def hazard_in_role(site):
    site.write("roles/app/tasks/main.yml", "- include_tasks: '{{ flavour }}.yml'\n")
    site.write("roles/app/defaults/main.yml", "flavour: blue\n")
    site.write("roles/app/tasks/blue.yml", "# silence\n\n- raw: 'true'\n  run_once: true\n")
    return {"include_role": {"name": "app"}}, "blue.yml:3"


def hazard_in_block(site):
    site.write("part.yml", "- run_once: true\n  block:\n    - command: 'true'\n      changed_when: false\n")
    return {"import_tasks": "part.yml"}, "part.yml:3"


def batch_in_condition(site):
    site.write("part.yml", "- debug:\n  when: inventory_hostname == ansible_play_batch[-1]\n")
    return {"include_tasks": "{{ item }}.yml", "loop": ["part"]}, "part.yml:1"


def batch_through_variables(site):
    site.write("group_vars/web.yml", f'peers: "{{{{ mates }}}}"\nmates: "{BATCH}"\n')
    site.write("part.yml", "- debug: {msg: '{{ peers }}'}\n")
    return {"include_tasks": "part.yml"}, "part.yml:1"


def batch_in_template(site):
    site.write("templates/outer.j2", "{% include 'inner.j2' %}")
    site.write("templates/inner.j2", BATCH)
    site.write("part.yml", "- template: {src: outer.j2, dest: '{{ out }}/conf'}\n")
    return {"import_tasks": "part.yml"}, "part.yml:1"


@pytest.mark.oracle
@pytest.mark.parametrize(
    "write", [hazard_in_role, hazard_in_block, batch_in_condition, batch_through_variables, batch_in_template]
)
def test_a_serial_play_with_a_hazard_stays_native_and_says_where(site, write):
    task, where = write(site)
    site.playbook(play(task, sh("log {{ lookup('pipe', 'ps -o ppid= -p $PPID') }}"), serial=2))
    ran = site.roll()
    assert ran.code == 0
    assert len(set(site.log)) == 1, "one process ran every host"
    assert "--play 1" in ran.stdout
    assert [line for line in ran.stdout.splitlines() if "Hazard" in line and where in line]


@pytest.mark.parametrize(
    ("task", "args"),
    [
        ({"debug": {"msg": "play_hosts and ansible_play_batch are only words here"}}, []),
        ({"set_fact": {"stamp": "{{ ansible_play_hosts }}"}, "run_once": True}, []),
        (sh("true", run_once=True, tags="never"), []),
        (sh("true", run_once=True), ["--slots", "1"]),
        (sh("true", run_once=True), ["--play", "Upgrade"]),
    ],
)
def test_what_does_not_keep_a_play_native(site, task, args):
    site.playbook(play(task, WORK, serial=2, name="Upgrade"))
    assert site.roll(*site.hooks(), *args).code == 0
    assert len(site.log) == 12


def hazards_of(site, *tasks):
    site.playbook(play(*tasks, WORK, serial=2, vars={"cache": False, "shared": False}))
    ran = site.run(site.command(verb="plan"))
    assert ran.code == 0
    return [line for line in ran.stdout.splitlines() if line.split()[0] == "hazard" or "may overlap" in line]


CACHE = sh("log cache", run_once=True, when="cache")


@pytest.mark.oracle
def test_a_task_that_settings_switch_off_is_no_hazard(site):
    site.write("part.yml", [sh("true", run_once=True), {"include_tasks": "{{ later }}.yml"}])
    assert not hazards_of(
        site,
        {"set_fact": {"cache": "{{ true if shared else cache }}"}},
        CACHE,
        sh("true", run_once="{{ cache }}"),
        sh(f"log {BATCH}", when=["anything", "cache | bool"]),
        sh("true", delegate_to="localhost", when="cache"),
        {"include_tasks": "part.yml", "when": "shared"},
    )


@pytest.mark.parametrize(
    ("file", "content", "tasks"),
    [
        ("host_vars/web4.yml", {"here": True}, [{**CACHE, "when": "here"}]),
        ("unused", {}, [{"set_fact": {"shared": True}}, {"set_fact": {"cache": "{{ shared }}"}}, CACHE]),
        ("unused", {}, [sh("true", register="cache"), CACHE]),
        ("unused", {}, [{**CACHE, "loop": [True], "loop_control": {"loop_var": "cache"}}]),
        ("unused", {}, [{**CACHE, "when": "ansible_system | default('') == 'Linux'"}]),
        ("unused", {}, [{**CACHE, "when": "'made_earlier' in group_names"}]),
        ("unused", {}, [{**CACHE, "when": "'out/made' is exists"}]),
        ("unused", {}, [{"include_tasks": "{{ later }}.yml"}, CACHE]),
        ("group_vars/big.yml", {"here": True}, [{"group_by": {"key": "big"}}, {**CACHE, "when": "here"}]),
        ("vars/Linux.yml", {"cache": True}, [{"include_vars": "{{ ansible_system | default('any') }}.yml"}, CACHE]),
    ],
)
def test_a_task_that_may_yet_be_switched_on_is_a_hazard(site, file, content, tasks):
    site.write("group_vars/all.yml", {"here": False})
    site.write("vars/any.yml", {"other": 1})
    site.write(file, content)
    assert [line for line in hazards_of(site, *tasks) if "is run_once" in line]


def test_a_task_that_an_earlier_play_switches_on_keeps_its_play_native(site):
    site.playbook(play({"set_fact": {"cache": True}}), play(CACHE, serial=2, vars={"cache": False}))
    ran = site.roll()
    assert (ran.code, site.log) == (0, ["cache"] * 2)
    assert "Hazard" in ran.stdout


@pytest.mark.oracle
def test_roles_tagged_by_a_loops_item_are_read_and_a_file_that_they_share_is_shown_once(site):
    site.write("shared.yml", [sh("true", run_once=True)])
    for role in ("blue", "green"):
        site.write(f"roles/{role}/tasks/main.yml", [{"include_tasks": str(site.root / "shared.yml")}])
    include = {"include_role": {"name": "{{ item }}", "apply": {"tags": ["{{ item }}"]}}, "loop": ["blue", "green"]}
    (shown,) = hazards_of(site, include)
    assert "shared.yml:1" in shown


@pytest.mark.parametrize("asked", [["--quota", "web=2"], ["--drain", "drain.yml", "--restore", "restore.yml"]])
def test_a_limit_or_hook_is_not_dropped_for_a_play_that_stays_native(site, asked):
    site.hosts(web=4, db=2)
    site.hooks(hosts="all")
    site.playbook(play(WORK, hosts="db", serial=1), play(sh("true", run_once=True), WORK, serial=3))
    site.refuses(*asked, saying=["stays native", "--play 2", "site.yml:"])


def test_a_closing_run_once_is_refused_until_the_play_is_named(site):
    site.playbook(play(WORK, sh("log drop", run_once=True, name="Drop the old columns")))
    site.refuses(saying=["site.yml:5", "Drop the old columns", "--play 1"])
    assert site.roll("--play", "1").code == 0
    assert site.log == ["web1", "drop", "web2", "web3", "web4"]


def test_a_closing_run_once_keeps_a_single_serial_batch_native_even_with_one_slot(site):
    site.playbook(play(WORK, sh("log drop", run_once=True), serial=10))
    site.refuses("--slots", "1", saying="--play")


def test_a_run_once_that_gathers_every_hosts_result_is_refused(site):
    elect = {"set_fact": {"top": "{{ groups.web | map('extract', hostvars, 'term') | max }}"}, "run_once": True}
    site.playbook(play({"set_fact": {"term": 1}}, elect, WORK))
    site.refuses(saying="would read term before every host has set it")


def test_a_closing_run_once_in_an_unresolved_include_fails_instead_of_running_early(site):
    site.write("close.yml", [sh("log drop", run_once=True)])
    site.playbook(play(WORK, {"set_fact": {"part": "close"}}, {"include_tasks": "{{ part }}.yml"}))
    ran = site.roll()
    assert ran.code == 2
    assert site.log == ["web1"]
    assert "Not checked for hazards" in ran.stdout and "--play 1" in ran.stdout


def test_an_include_that_includes_itself_is_read_once(site):
    step = {"set_fact": {"left": "{{ left | default(3) | int - 1 }}"}}
    site.write("again.yml", [step, WORK, {"include_tasks": "again.yml", "when": "left | int > 0"}])
    site.playbook(play({"include_tasks": "again.yml"}, hosts="web1"))
    assert site.roll().code == 0
    assert site.log == ["web1"] * 3


def test_several_working_plays_without_serial_need_a_choice(site):
    site.playbook(
        play(WORK, hosts="localhost"), play({"assert": {"that": "true"}}, name="Check"), play(WORK, name="Upgrade")
    )
    site.refuses(saying=["--play 2  Check", "--play 3  Upgrade", "--play 2-3"])


def test_the_one_working_play_rolls_between_localhost_and_fact_plays(site):
    site.hosts(web=1)
    site.playbook(play({"setup": {"gather_subset": "!all,!min"}}), play(WORK), play(WORK, hosts="localhost"))
    assert site.roll(*site.hooks()).code == 0
    assert site.log == ["drain web1", "web1", "restore web1", "localhost"]


def test_a_host_that_joins_a_range_too_late_is_an_error(site):
    site.playbook(play({"add_host": {"name": "late", "groups": "new"}}, hosts="web1"), play(WORK, hosts="new"))
    ran = site.roll("--play", "all")
    assert ran.code == 1
    assert "late joined play 2" in ran.stderr


def test_a_host_of_the_range_that_ran_no_play_cannot_join_one_unnoticed(site):
    site.hosts(web=2)
    late = {"add_host": {"name": "web2", "groups": "new"}}
    site.playbook(play(late, {"meta": "end_play"}, serial=1), play(WORK, hosts="new"))
    ran = site.roll("--play", "all")
    assert (ran.code, site.log) == (1, [])
    assert "web2 joined play 2" in ran.stderr


@pytest.mark.parametrize("first_code", [1, 2], ids=["after the refusal", "after a failure"])
def test_resume_remembers_a_host_that_joined_a_play_too_late(site, first_code):
    site.hosts(web=3)
    late = {"add_host": {"name": "web1", "groups": "new"}, "when": "inventory_hostname == 'web2'"}
    fails_once = sh("[ $h != web3 ] || [ -e tried ] || { touch tried; false; }", ignore_errors=first_code == 1)
    site.playbook(play(late, fails_once, serial=1), play(WORK, hosts="new"))
    assert site.roll("--play", "all").code == first_code

    ran = site.cli("resume")

    assert (ran.code, site.log) == (1, [])
    assert "web1 joined play 2" in ran.stderr


PEERS = "{{ groups.web | map('extract', hostvars, '%s') | list }}"
FIRST = "inventory_hostname == ansible_play_hosts_all[0]"
GATHER = {"setup": {"gather_subset": "!all,!min,user"}}


def look(text, **keywords):
    return {"set_fact": {"seen": text}, **keywords}


@pytest.mark.parametrize(
    ("before", "text", "saying"),
    [
        (GATHER, PEERS % "ansible_user_id", "ansible_user_id before every host has set it"),
        ({"group_by": {"key": "os_{{ 1 }}"}}, "{{ groups.os_1 }}", "the group os_1 before every host has joined it"),
        ({"include_vars": "{{ kind }}.yml"}, PEERS % "port", "port before every host has set it"),
    ],
)
def test_a_run_once_that_reads_what_peers_have_yet_to_provide_is_refused(site, before, text, saying):
    site.write("vars/blue.yml", "port: 80\n")
    site.playbook(play(before, look(text, run_once=True), WORK))
    site.refuses(saying=["site.yml:", saying])


def test_what_is_there_already_or_belongs_to_other_hosts_is_no_hazard(site):
    site.hosts(web=2, db=1)
    reads = [
        PEERS % "ansible_user_id",
        "{{ groups.web }} {{ role }} {{ hostvars[groups.web[0]].role }}",
        "{{ groups.db | map('extract', hostvars) | selectattr('role', 'defined') | list }}",
    ]
    each = [GATHER, {"set_fact": {"role": "web"}}, {"group_by": {"key": "os_{{ 1 }}"}}]
    site.playbook(play(GATHER), play(*each, *(look(text, run_once=True) for text in reads), WORK))
    ran = site.roll()
    assert ran.code == 0
    assert "Hazard" not in ran.stdout


@pytest.mark.oracle
@pytest.mark.parametrize(
    "include",
    [
        {"include_tasks": "{{ item }}", "with_first_found": ["{{ nothing }}.yml", "absent.yml", "{{ kind }}.yml"]},
        {"include_tasks": "{{ item }}", "with_first_found": [{"files": ["absent.yml", "blue.yml"], "paths": ["."]}]},
        {"include_tasks": "{{ lookup('first_found', ['absent.yml', 'blue.yml']) }}"},
    ],
)
def test_first_found_is_followed(site, include):
    site.write("roles/app/tasks/main.yml", [include])
    site.write("roles/app/tasks/blue.yml", [sh("log drop", run_once=True)])
    site.playbook(play(WORK, {"import_role": {"name": "app"}}, vars={"kind": "blue"}))
    site.refuses(saying="blue.yml:1")


def test_a_templated_run_once_counts_if_the_play_can_make_it_true(site):
    once = sh("log drop", run_once="{{ shared | default(false) }}")
    site.playbook(play(WORK, {"set_fact": {"shared": True}}, once))
    site.refuses(saying="runs once")


def test_a_groups_first_host_that_cannot_start_first_is_refused(site):
    site.hosts(web=2, db=1)
    seed = sh("log seed", when="inventory_hostname == groups['db'][0]")
    site.playbook(play(sh("log migrate", when=FIRST), seed, WORK, hosts="web:db"))
    site.refuses(saying=["site.yml:6", "runs on db1, and hosts that start earlier do not wait"])


def test_a_run_once_that_ansible_would_skip_is_refused_when_another_host_starts_first(site):
    site.playbook(play(sh("true", when=FIRST), sh("log never", when=FIRST, run_once=True), order="reverse_inventory"))
    site.refuses(saying="falls to web4 under Ansible, but web1 starts first")


def test_differences_from_one_batch_are_shown_and_the_play_rolls(site):
    site.hosts(web=2)
    site.write("part.yml", [{"set_fact": {"token": 1}, "run_once": True}])
    site.playbook(
        play(
            {"include_tasks": "part.yml", "when": "inventory_hostname == 'web1'", "name": "part"},
            look("{{ token | default(0) }}", name="token"),
            {"set_fact": {"term": 1}},
            look("{{ hostvars[groups.web[0]].term | default(0) }}", name="first's"),
            look("{{ groups.web | map('extract', hostvars) | selectattr('term', 'defined') | list }}", name="peers"),
            {"meta": "end_host", "when": "false", "name": "leave"},
            look("{{ ansible_play_hosts | length }}", name="count"),
            {"block": [WORK], "rescue": [sh("log back", name="back")], "any_errors_fatal": True},
            sh("log close", when=FIRST, name="close"),
            sh("log last", when="inventory_hostname == ansible_play_hosts_all[-1]", name="last"),
            order="reverse_inventory",
        )
    )
    ran = site.roll()
    assert ran.code == 0
    assert site.log == ["web1", "close", "web2", "last"]
    shown = [line for line in ran.stdout.splitlines() if "Hazard" in line]
    expected = [
        '"token" uses token, which hosts that skip "part" get later',
        '"first\'s" would read term of the first host',
        '"peers" would read term before every host has set it',
        '"count" may count hosts that "leave" has yet to take out',
        '"back" rescues an any_errors_fatal block',
        '"close" runs on the first host, and would not wait',
        '"set_fact" falls to web2 under Ansible, but web1 starts first',
        '"last" runs on the last host',
    ]
    assert len(shown) == len(expected)
    for line, words in zip(shown, expected, strict=True):
        assert words in line and ".yml:" in line

"""The file that --config names."""

from pathlib import Path

import pytest

from orchestrator import RollError
from orchestrator.policy.call import Call
from tests.site import play, sh

CLEAN = "slots: 10\nquota:\n  web: 30%\npause: PT5M\nduring: 22:00-04:00 UTC\nquiet: true\n"


def read(tmp_path, content):
    (tmp_path / "roll.yml").write_bytes(content if isinstance(content, bytes) else content.encode())
    options, _ = Call.of([], [], {"config": tmp_path / "roll.yml"}).read()
    return [(option.flag, given.key, given.value) for option, given in options.given()]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        '---\n\n# c\nSlots: "10"\n--quota: [web = 30 %]\npause: pt5m\n\nduring: "22:00-04:00 utc"\nquiet: "Yes"\n',
        "<<: &usual {slots: 010, pause: 1}\nquotas: web=30%\npause: 300\nduring: 22:00-04:00 UTC\nquiet: on\n",
    ],
    ids=["crlf", "bom", "utf-16", "as typed", "merged"],
)
def test_it_means_what_the_clean_form_means(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, CLEAN) != []


@pytest.mark.parametrize(
    ("content", "saying"),
    [
        ("slots: 1\n\nslots: 2\n", "roll.yml:3: slots is also given at line 1"),
        ("max-failures: 1\nmax_failures: 2\n", "also given"),
        ("quota:\n  web: 1\n  web: 2\n", "roll.yml:3: web is also given"),
        ("\nslots: 1.0\n", "roll.yml:2: slots: 1.0: this could mean"),
        ("slots:\n", "slots has no value"),
        ("slots: [1, 2]\n", "not a size"),
        ("# nothing\n", "is empty"),
        ("- slots\n", "keys with values"),
        ("quota:\n  *web: 1\n", "Quote a glob"),
        ("slots: 1\n\tpause: 2\n", "roll.yml:2: this is not valid YAML"),
        ("slots: 1\n---\nslots: 2\n", "not valid YAML"),
        ("plays:\n  1: {slot: 2}\n", "Did you mean slots"),
        ("plays:\n  1: {lock: x}\n", "Move it to the top level"),
        ("lock: caf\xe9".encode("latin-1"), "Save it as UTF-8"),
        ("lock: " + "[" * 2000, "deeper than 50"),
        ("extra-vars: &a {b: *a}", "50 levels"),
        (
            "extra-vars:\n  a0: &a0 [x]\n" + "".join(f"  a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            "100,000 values",
        ),
        ("#" * (2 << 20), "larger than 1 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, saying):
    with pytest.raises(RollError, match=saying):
        read(tmp_path, content)


def test_an_unknown_key_gets_the_nearest_right_one(site):
    site.playbook(play(sh("log $h")))
    site.write("roll.yml", "slots: 2\nmax-failure: 2\n")
    site.raises("roll.yml:2: there is no option max_failure. Did you mean max-failures", config="roll.yml")


def test_ansibles_options_come_from_the_file_unless_the_command_line_has_them(site):
    site.playbook(play(sh("log $h {{ a }} {{ b + 1 }}"), hosts="all", serial=1))
    site.write("conf/other.ini", "other1\n")
    site.write("conf/roll.yml", f"inventory: other.ini\nextra-vars: {{a: file, b: 1, out: {site.out}}}\n")
    assert site.cli("run", "site.yml", "--config", "conf/roll.yml").code == 0
    assert site.roll("--config", "conf/roll.yml", "-e", "a=typed", "-l", "web1,other1").code == 0
    assert site.log == ["other1 file 2", "web1 typed 2"]


def test_options_for_one_play(site):
    site.hosts(control=3, web=10)
    site.hooks()
    site.playbook(
        play(sh("true"), hosts="control", serial=1), play(sh("true"), serial=2, name="Workers"), play(sh("true"))
    )
    site.write("roll.yml", "slots: 8\nplays:\n  Workers: {slots: 50%, drain: drain.yml, restore: restore.yml}\n")
    control, workers, _ = site.rollout(config="roll.yml").plan().stages
    assert (control.forecast.peak, control.hooks, workers.forecast.peak) == (1, {}, 5)
    assert Path(workers.hooks["drain"]).name == "drain.yml"
    assert site.rollout(config="roll.yml", slots=3).plan().stages[1].forecast.peak == 3
    site.write("roll.yml", "plays:\n  3: {slots: 2}\n")
    site.raises(r"plays: 3: play 3 \(web\) does not roll", config="roll.yml")

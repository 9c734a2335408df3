"""Makes tasks at random, for the project in tests/generated."""

import random

VARIABLES = {
    "word": "Word-{{ inventory_hostname }}",
    "number": 7,
    "numbers": [3, 1, 2],
    "nested": {"list": [1], "text": "{{ word }}", "path": "/a/b"},
    "pairs": [{"name": "a", "on": True}, {"name": "b", "on": False}, {"name": "{{ word }}", "on": True}],
    "teams": [{"name": "a", "members": ["x", "y"]}],
    "effect": "{{ lookup('pipe', 'echo variable >> ' ~ out ~ '/effects; echo piped') }}",
    "broken": "{{ missing_too }}",
    "circle": "{{ circle }}",
    **{f"v{n}": n for n in range(4)},
    **{f"r{n}": {} for n in range(3)},
}
FINAL = [
    *(name for name in VARIABLES if name not in ("broken", "circle")),
    "from_role",
    "from_part",
    "loaded",
    "handled",
]

PURE = r"""
word
number + 1
numbers | sort
numbers | map('string') | join('-')
nested
nested.text | upper
nested | combine({'more': number})
nested.get('list') + [number]
nested.keys() | list
word.split('-')[0]
word | lower
nested.path | basename
'A/B' | lower
word | regex_replace('(\w)-', '\1+')
word | ansible.builtin.hash('md5')
pairs | selectattr('on') | map(attribute='name') | list
range(number) | list
v0
v1
[v2, v3]
r0.changed | default('unset')
r1.msg | default('unset')
r2.skipped | default('unset')
item | default('no item')
missing | default('fallback')
missing | default(omit)
none
unsafe_text
[unsafe_text, word]
secret
secret | length
vaulted_file_value
hostvars[inventory_hostname].v0 | default('unset')
hostvars['other'].late | default('unset')
groups.web
ansible_play_batch
play_hosts
lookup('env', 'SITE')
lookup('vars', 'word')
query('dict', nested)
query('subelements', vars.teams, 'members')
teams
filed
[filed_again.list, filed.unsafe]
hostvars.localhost.v0 | default('unset')
hostvars | list
[ansible_port | default('unset'), ansible_become | default('unset'), ansible_timeout | default('unset')]
lookup('first_found', ['nowhere', 'part.yml'])
lookup('first_found', ['nowhere'], errors='warn')
""".strip().splitlines()
IMPURE = """
effect
lookup('pipe', 'echo pipe >> ' ~ out ~ '/effects; echo ' ~ number)
lookup('vars', 'effect')
lookup('together', word)
lookup('together', 'quiet', errors='ignore')
lookup('file', 'vars/loaded.yml')
word | noted
'constant' | noted
word | title
word | b64encode
numbers | map('noted') | list
word is seen
numbers.append(9)
[filed.list.append(9), filed_again.list]
[lookup('template', 'changing.j2'), numbers, filed.list]
nested.list.append(number)
nested.update({'added': 1})
nested.pop('path', 0)
vars.numbers.append(8)
groups.web.append('ghost')
hostvars[inventory_hostname].own_list.append(1)
ansible_facts.update({'planted': 1})
[ansible_facts.planted | default(0), hostvars[inventory_hostname].own_list, vars.numbers]
100 | random(seed=word)
""".strip().splitlines()
FAULTY = ["missing", "broken", "circle", "nested.nothing.more", "1 / 0", "word | no_such_filter", "word +", "undef()"]
STATEMENTS = [
    "{% for n in numbers %}{{ loop.index }}{{ loop.cycle('a', 'b') }}{% endfor %}",
    "{% set ns = namespace(sum=0) %}{% for n in numbers %}{% set ns.sum = ns.sum + n %}{% endfor %}{{ ns.sum }}",
    "{% set own = [] %}{% set _ = own.append(word) %}{{ own }}",
    "{% macro twice(x) %}{{ x }}{{ x }}{% endmacro %}{{ twice(word) }}",
    "{% if number < 0 %}{{ word | no_such_filter }}{% endif %}fine",
    "#jinja2:variable_start_string:'[%', variable_end_string:'%]'\n[% word %] {{ word }}",
    "{{ word }}\n\n",
    "plain text",
]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *choices):
        return self.random.choice(choices)

    def expression(self):
        return self.random.choice(self.random.choices([PURE, IMPURE, FAULTY], [15, 4, 1])[0])

    def text(self):
        if self.chance(0.1):
            return self.pick(*STATEMENTS)
        return self.pick("{{ %s }}", "{{ %s }}", "is {{ %s }}") % self.expression()

    def condition(self):
        if self.chance(0.15):
            return [self.condition_text(), self.condition_text()]
        return self.pick(True, False, "{{ number > 3 }}", "word") if self.chance(0.1) else self.condition_text()

    def condition_text(self):
        return f"({self.expression()}) {self.pick('!= 3', '!= 3', '== 3', 'is defined', 'is string')}"

    def action(self):
        return self.pick(
            *[lambda: {"set_fact": {f"v{self.pick(0, 1, 2, 3)}": self.text(), "cacheable": self.chance(0.2)}}] * 4,
            lambda: {"ansible.builtin.set_fact": {"v{{ number - 6 }}": [self.text(), {"deep": self.text()}]}},
            lambda: {"set_fact": "{{ {'v2': word} }}"},
            *[lambda: {"debug": {"msg": self.text(), "verbosity": self.pick(0, 0, 0, 3)}}] * 2,
            lambda: {"debug": {"var": self.expression()}},
            lambda: {"debug": {"wrong": 1}},
            lambda: {"assert": {"that": self.condition(), "fail_msg": "no"}},
            lambda: {"fail": {"msg": self.text()}},
            lambda: {"include_vars": self.pick("loaded.yml", "vaulted.yml", "nowhere.yml")},
            lambda: {"action": "{{ 'de' ~ 'bug' }}", "args": {"msg": self.text()}},
            *[lambda: {"raw": "echo raw {{ item | default('') | string | quote }} >> {{ out }}/effects"}] * 2,
        )()

    def loop(self):
        return self.pick(
            {"loop": "{{ numbers }}"},
            {"loop": [self.text(), self.text()]},
            {"loop": "{{ pairs }}", "when": "item.on", "loop_control": {"label": self.text()}},
            {"loop": "{{ numbers }}", "when": "item == 2", "loop_control": {"extended": True, "index_var": "at"}},
            {"loop": "{{ numbers }}", "loop_control": {"break_when": "item == 1"}},
            {"loop": "{{ pairs }}", "when": "item.name == 'a' or effect == 'piped'"},
            {"loop": "{{ missing }}"},
            {"loop": []},
            {"with_items": [[1, 2], self.text()]},
            {"with_dict": "{{ nested }}"},
            {"with_subelements": ["{{ teams }}", "members"]},
            {"with_sequence": "count=2"},
            {"with_together": ["looped"]},
        )

    def inherited(self):
        """A keyword that a task may also get from a block or an include."""
        switch = self.pick(True, False, None, "yes", 0, "{{ number > 6 }}", "{{ omit }}", "maybe")
        number = self.pick(22, None, "23", True, "{{ number }}", "{{ omit }}", "{{ missing }}")
        user = self.pick("deploy", 7, "{{ word }}", "{{ effect }}")
        return self.pick({"diff": switch}, {"ignore_unreachable": switch}, {"port": number}, {"remote_user": user})

    def task(self):
        task = {**self.action(), "ignore_errors": True}
        keywords = [
            (0.45, lambda: {"when": self.condition()}),
            (0.2, self.loop),
            (0.35, lambda: {"register": f"r{self.pick(0, 1, 2)}"}),
            (0.1, lambda: {"no_log": self.pick(True, "{{ number > 3 }}")}),
            (0.12, lambda: {"changed_when": self.condition(), "notify": "note"}),
            (0.08, lambda: {"failed_when": self.condition()}),
            (0.1, lambda: {"vars": {"word": self.pick("local", "{{ effect }}", "{{ v1 }}")}}),
            (0.04, lambda: {"vars": {"ansible_become_password": "{{ effect }}", "ansible_user": "{{ effect }}"}}),
            (0.04, lambda: {"environment": {"NAME": self.text()}}),
            (0.04, lambda: {"delegate_to": "other", "delegate_facts": self.chance(0.5)}),
            (0.03, lambda: {"until": self.condition(), "retries": 1, "delay": 0}),
            (0.06, lambda: self.pick({"timeout": 60}, {"throttle": 1}, {"run_once": True}, {"check_mode": True})),
            (0.15, self.inherited),
            (0.05, lambda: {} if "raw" in task else {"become": True}),
        ]
        for share, make in keywords:
            task |= make() if self.chance(share) else {}
        return self.named(task)

    def named(self, task):
        self.count += 1
        return {"name": f"task {self.count}", **task}

    def include(self):
        task = self.pick(
            {"include_tasks": "part.yml"},
            {"include_tasks": "{{ 'pa' ~ 'rt' }}.yml", "loop": "{{ numbers }}", "loop_control": {"loop_var": "outer"}},
            {"include_tasks": {"file": "part.yml", "apply": {"no_log": True, **self.inherited()}}},
            {"import_tasks": "part.yml", **self.inherited()},
            {"include_role": {"name": "plain"}},
            {"import_role": {"name": "plain"}, **self.inherited()},
        )
        return self.named({**task, "vars": {"given": self.text()}, "when": self.condition()})

    def block(self):
        """Whatever fails in it is rescued."""
        inside = [self.pick(self.include, self.include, self.task)(), {**self.task(), "ignore_errors": False}]
        inner = {"block": [*inside, self.task()], **({"when": self.condition()} if self.chance(0.4) else {})}
        inner |= self.inherited()
        rescue = self.named({"debug": {"msg": "{{ ansible_failed_task.name }} {{ ansible_failed_result.failed }}"}})
        return {"block": [inner], "rescue": [rescue], "always": [self.task()], "vars": {"number": self.pick(5, 7)}}

    def tasks(self, count):
        made, last = [], self.count + count
        while self.count < last:
            made.append(self.block() if self.chance(0.12) else self.task())
            if self.chance(0.03):
                made.append({"meta": "flush_handlers"})
        return made

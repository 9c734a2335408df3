- hosts: web
  gather_facts: false
  serial: 4
  tasks:
    - site_facts:
    - set_fact: {both: set_fact, from_set_fact: set_fact}
    - include_vars: loaded.yml
    - set_fact: {"seen_by_{{ inventory_hostname }}": true}
      delegate_to: db1
      delegate_facts: true
    - raw: "echo '{''{ 6 * 7 }''}'"
      register: untrusted

- hosts: web
  gather_facts: false
  serial: 2
  vars: {from_fact: play, from_include: play, from_set_fact: play, late: late}
  tasks:
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}"
        content: |
          {{ from_fact }} {{ only_fact }} {{ from_include }} {{ from_set_fact }} {{ both }} {{ lazy }}
          {{ untrusted.stdout }}
          {{ hostvars.db1 | list | select('match', 'seen_by') | sort | join(',') }}

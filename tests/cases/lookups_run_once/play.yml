- hosts: "{{ lookup('pipe', 'echo hosts >> ' ~ out ~ '/play; echo db') }}"
  gather_facts: false
  serial: 1
  tasks:
    - include_tasks: "{{ lookup('pipe', 'touch ' ~ out ~ '/$(ls ' ~ out ~ ' | grep -c include).include; echo part.yml') }}"

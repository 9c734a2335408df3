- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact: {width: 2}
    - file: {path: "{{ playbook_dir }}/inner/host_vars", state: directory}
    - copy: {dest: "{{ playbook_dir }}/inner/host_vars/{{ item }}.yml", content: "colour: {{ item }}-blue"}
      loop: [new1, new2, new3]
    - add_host: {name: "{{ item }}", groups: fresh}
      loop: [new1, new2, new3]

- import_playbook: inner/roll.yml
  vars: {release: 3}

- name: Restore
  hosts: "{{ roll_balancer }}"
  gather_facts: false
  vars:
    pool_state: up
  tasks:
    - ansible.builtin.import_tasks: mark.yml

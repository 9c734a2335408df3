# Runs once for each host and balancer, and has that balancer to itself, so no edit is lost.
- name: Drain
  hosts: "{{ roll_balancer }}"
  gather_facts: false
  vars:
    pool_state: down
  tasks:
    - ansible.builtin.import_tasks: mark.yml

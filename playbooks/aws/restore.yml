- name: Register the host and wait until it is healthy
  hosts: "{{ roll_host }}"
  gather_facts: false
  tasks:
    - ansible.builtin.import_tasks: tasks/targets.yml
      vars:
        roll_aws_step: restore

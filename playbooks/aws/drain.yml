- name: Deregister the host and wait for its connections to end
  hosts: "{{ roll_host }}"
  gather_facts: false
  tasks:
    - ansible.builtin.import_tasks: tasks/targets.yml
      vars:
        roll_aws_step: drain

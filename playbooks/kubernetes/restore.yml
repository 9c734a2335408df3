- name: Uncordon the node
  hosts: "{{ roll_host }}"
  gather_facts: false
  tasks:
    - ansible.builtin.import_tasks: tasks/node.yml
      vars:
        roll_kubernetes_step: restore

- name: See whether the node is cordoned
  hosts: "{{ roll_host }}"
  gather_facts: false
  tasks:
    - ansible.builtin.import_tasks: tasks/node.yml
      vars:
        roll_kubernetes_step: probe

    - name: Report what was found
      ansible.builtin.set_fact:
        roll_in_service: "{{ roll_kubernetes_result.in_service }}"

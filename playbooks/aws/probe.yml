- name: See where the host is registered
  hosts: "{{ roll_host }}"
  gather_facts: false
  tasks:
    - ansible.builtin.import_tasks: tasks/targets.yml
      vars:
        roll_aws_step: probe

    - name: Report what was found
      ansible.builtin.set_fact:
        roll_in_service: "{{ roll_aws_result.registrations | length > 0 }}"
        # AWS forgets a drained host's ports and zones, so the restore needs this record.
        roll_aws_registrations: "{{ roll_aws_result.registrations }}"

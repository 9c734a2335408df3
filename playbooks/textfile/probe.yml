# Runs once for each host and balancer, and changes nothing. A host that is `down` already is upgraded and stays down.
- name: Probe
  hosts: "{{ roll_balancer }}"
  gather_facts: false
  vars:
    # An edit replaces the file in one step, so reading it needs no lock.
    roll_lock: false
  tasks:
    - name: Find the host's line
      ansible.builtin.raw: >-
        grep -Fx -e {{ (roll_host ~ ' up') | quote }} -e {{ (roll_host ~ ' down') | quote }} {{ pool_file | quote }}
        || { printf 'Add a line "%s up" to %s.\n' {{ roll_host | quote }} {{ pool_file | quote }}; exit 1; }
      register: pool_line
      changed_when: false
      check_mode: false

    - name: Report it
      ansible.builtin.set_fact:
        roll_in_service: "{{ (roll_host ~ ' up') in pool_line.stdout_lines }}"

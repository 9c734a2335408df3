- hosts: web
  gather_facts: false
  serial: 2
  tasks:
    - copy: {dest: "{{ out }}/{{ inventory_hostname }}.changed", content: changed}
    - copy: {dest: "{{ out }}/{{ inventory_hostname }}.forced", content: "{{ ansible_check_mode }}"}
      check_mode: false

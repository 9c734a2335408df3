- hosts: web
  gather_facts: false
  serial: 50%
  order: reverse_sorted
  tasks:
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}"
        content: "{{ ansible_limit }} {{ groups.web | join(',') }} {{ ansible_play_hosts_all | join(',') }}"
      tags: wanted
    - raw: touch {{ out }}/unwanted

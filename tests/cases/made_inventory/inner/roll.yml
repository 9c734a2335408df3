- hosts: fresh
  gather_facts: false
  serial: "{{ hostvars.localhost.width | default(0) }}"
  tasks:
    - raw: echo {{ colour }} {{ playbook_dir | basename }} {{ release }} > {{ out }}/{{ inventory_hostname }}

- hosts: web
  gather_facts: false
  serial: 2
  tasks:
    - raw: touch {{ out }}/{{ inventory_hostname }}.second

- hosts: web
  gather_facts: false
  serial: 1
  tasks:
    - raw: touch {{ out }}/{{ inventory_hostname }}
      notify: nobody

- hosts: web
  gather_facts: false
  tasks:
    - raw: touch {{ out }}/{{ inventory_hostname }}; test {{ inventory_hostname }} != web2

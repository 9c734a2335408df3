- hosts: web
  gather_facts: false
  tasks:
    - include_tasks: migrate.yml
      run_once: true
    - raw: touch {{ out }}/{{ inventory_hostname }}

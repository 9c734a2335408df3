- hosts: web
  gather_facts: false
  strategy: free
  serial: 4
  tasks:
    - raw: touch {{ out }}/{{ inventory_hostname }}
      run_once: true

- hosts: web
  gather_facts: false
  tasks:
    - fail:
      when: inventory_hostname == 'web1'
    - raw: echo {{ inventory_hostname }} >> {{ out }}/once
      run_once: true
    - raw: touch {{ out }}/{{ inventory_hostname }}

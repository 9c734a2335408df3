- hosts: web
  gather_facts: false
  tasks:
    - block:
        - raw: echo {{ inventory_hostname }} >> {{ out }}/tries; false
          run_once: true
        - raw: touch {{ out }}/{{ inventory_hostname }}.upgraded
      rescue:
        - raw: touch {{ out }}/{{ inventory_hostname }}.rescued
      always:
        - raw: touch {{ out }}/{{ inventory_hostname }}.always

- hosts: web
  gather_facts: false
  serial: 1
  tasks:
    - raw: touch {{ out }}/{{ inventory_hostname }}.before
    - meta: end_play
      when: inventory_hostname == 'web2'
    - raw: touch {{ out }}/{{ inventory_hostname }}.after

- hosts: web
  gather_facts: false
  tasks:
    - raw: touch {{ out }}/{{ inventory_hostname }}.next

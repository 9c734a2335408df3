- hosts: web
  gather_facts: false
  tasks:
    - meta: end_play
      when: inventory_hostname == 'web2'
    - raw: touch {{ out }}/{{ inventory_hostname }}.before
    - meta: end_play
      when: inventory_hostname == 'web1'
    - raw: touch {{ out }}/{{ inventory_hostname }}.after

- hosts: web:db
  gather_facts: false
  tasks:
    - raw: echo migrated >> {{ out }}/log
      when: inventory_hostname == groups.db[0]
    - raw: cat {{ out }}/log > {{ out }}/{{ inventory_hostname }}

- hosts: web
  gather_facts: false
  serial: [1, 2]
  tasks:
    - include_role: {name: app}

- hosts: db
  gather_facts: false
  tasks:
    - raw: echo {{ inventory_hostname | shout }} > {{ out }}/db

- hosts: web
  gather_facts: false
  serial: 2
  tasks:
    - raw: echo silence {{ ansible_play_batch | join(',') }} >> {{ out }}/log
      run_once: true
    - raw: echo upgrade >> {{ out }}/log
    - raw: echo end >> {{ out }}/log
      run_once: true

- hosts: db
  gather_facts: false
  serial: 1
  tasks:
    - raw: echo db >> {{ out }}/log

- hosts: web
  gather_facts: false
  tasks: &tasks
    - raw: echo before {{ inventory_hostname }} >> {{ out }}/log
      when: inventory_hostname == ansible_play_hosts[0]
    - meta: end_host
      when: inventory_hostname in ('web1', 'web2', 'pair1')
    - raw: echo hosts {{ inventory_hostname }} {{ ansible_play_hosts | join(',') }} >> {{ out }}/log
      when: inventory_hostname == ansible_play_hosts[0]
    - raw: echo batch {{ inventory_hostname }} >> {{ out }}/log
      when: inventory_hostname == ansible_play_batch[0]
    - set_fact: {late: "{{ inventory_hostname }}"}
      run_once: true

- hosts: pair
  gather_facts: false
  tasks: *tasks

- hosts: localhost
  gather_facts: false
  tasks:
    - raw: echo {{ groups.all | map('extract', hostvars, 'late') | join(',') }} >> {{ out }}/log

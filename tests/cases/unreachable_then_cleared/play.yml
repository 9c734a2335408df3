- hosts: web
  gather_facts: false
  tasks:
    - fail:
      when: inventory_hostname == 'web2'
    - ping:
      when: inventory_hostname == 'web3'
      vars: {ansible_connection: ssh, ansible_host: 127.0.0.1, ansible_port: 1}

- hosts: web
  gather_facts: false
  tasks:
    - meta: clear_host_errors

- hosts: web
  gather_facts: false
  serial: 2
  tasks:
    - raw: echo {{ ansible_play_hosts | join(',') }} > {{ out }}/{{ inventory_hostname }}

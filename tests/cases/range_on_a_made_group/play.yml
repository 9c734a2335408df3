- hosts: web
  gather_facts: false
  tasks:
    - raw: sleep {{ 0.4 if inventory_hostname == 'web2' else 0 }}
    - group_by: {key: stale}
      when: inventory_hostname != 'web1'

- hosts: stale
  gather_facts: false
  serial: 1
  tasks:
    - raw: echo play {{ inventory_hostname }} >> {{ out }}/log
      when: inventory_hostname == ansible_play_hosts_all[0]
    - raw: echo group {{ inventory_hostname }} >> {{ out }}/log
      when: inventory_hostname == groups.stale[0]
    - raw: cat {{ out }}/log > {{ out }}/{{ inventory_hostname }}

- hosts: web
  gather_facts: false
  serial: 3
  tasks:
    - raw: sleep 0.5; echo migrated >> {{ out }}/log; echo -n token
      register: made
      when: inventory_hostname == ansible_play_hosts_all[0]
    - include_tasks: seed.yml
      when: ansible_play_hosts_all | first == inventory_hostname
    - raw: sleep 0.3; echo joined >> {{ out }}/log
      when: inventory_hostname == groups['web'][0]
    - raw: (cat {{ out }}/log; echo {{ hostvars.web1.made.stdout }}) > {{ out }}/{{ inventory_hostname }}

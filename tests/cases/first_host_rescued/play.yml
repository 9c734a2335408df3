- hosts: web
  gather_facts: false
  serial: 4
  tasks:
    - include_tasks: seed.yml
      when: inventory_hostname == ansible_play_hosts_all[0]
    - set_fact: {saw: "{{ hostvars.web1.token }}"}
    - block:
        - raw: echo -n refused; false
          register: tried
          when: inventory_hostname == ansible_play_hosts_all[0]
      rescue:
        - debug: {msg: never mind}
    - raw: echo {{ saw }} {{ hostvars.web1.tried.stdout }} > {{ out }}/{{ inventory_hostname }}
    - raw: for n in $(seq 500); do [ -e {{ out }}/web4 ] && exit; sleep 0.02; done; false

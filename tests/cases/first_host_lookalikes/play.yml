- hosts: web
  gather_facts: false
  serial: 4
  vars: {is_first: "{{ inventory_hostname == ansible_play_hosts_all[0] }}", other: true}
  tasks:
    - {raw: "echo a >> {{ out }}/{{ inventory_hostname }}", when: not is_first}
    - {raw: "echo b >> {{ out }}/{{ inventory_hostname }}", when: is_first or other}
    - {raw: "echo c >> {{ out }}/{{ inventory_hostname }}", when: is_first == false}
    - {raw: "echo d >> {{ out }}/{{ inventory_hostname }}", when: "is_first | ternary(false, true)"}
    - {raw: "echo e >> {{ out }}/{{ inventory_hostname }}", when: "not (other and is_first)"}
    - {raw: "echo f >> {{ out }}/{{ inventory_hostname }}", when: "is_first != true"}
    - {raw: "echo g >> {{ out }}/{{ inventory_hostname }}", when: "is_first is not true"}
    - {raw: "echo h >> {{ out }}/{{ inventory_hostname }}", when: "is_first is defined"}
    - {raw: "echo i >> {{ out }}/{{ inventory_hostname }}", when: "inventory_hostname == ansible_play_hosts_all[0] | replace('1', '2')"}
    - set_fact: {is_first: true}
    - {raw: "echo j >> {{ out }}/{{ inventory_hostname }}", when: is_first}
    - {set_fact: {other: "{{ inventory_hostname == ansible_play_hosts_all[0] }}"}, when: false}
    - {raw: "echo k >> {{ out }}/{{ inventory_hostname }}", when: other}

- hosts: web
  gather_facts: false
  vars:
    is_first: "{{ inventory_hostname == ansible_play_hosts_all[0] }}"
    primary: "{{ groups['web'] | first }}"
    mark: sleep 0.2; echo >> {{ out }}/log
  handlers:
    - name: mark
      raw: "{{ mark }}"
  pre_tasks:
    - debug: {msg: changed}
      changed_when: true
      run_once: true
      notify: mark
  tasks:
    - set_fact: {seen: ["{{ lookup('file', out ~ '/log', rstrip=false) | length }}"], leads: "{{ is_first }}"}
    - {raw: "{{ mark }}", when: is_first}
    - &look
      set_fact: {seen: "{{ seen + [lookup('file', out ~ '/log', rstrip=false) | length] }}"}
    - {raw: "{{ mark }}", when: leads | bool}
    - *look
    - {raw: "{{ mark }}", when: inventory_hostname == primary}
    - *look
    - {raw: "{{ mark }}", when: "inventory_hostname == ansible_play_batch[0]"}
    - *look
    - {raw: "{{ mark }}", when: ansible_play_hosts.index(inventory_hostname) == 0}
    - *look
    - {raw: "true", when: is_first, notify: mark}
    - meta: flush_handlers
    - *look
    # The first host runs ahead, so a host may see more marks than it waited for, but never fewer.
    - raw: echo {% for marks in seen %}{{ marks | int >= loop.index }} {% endfor %} > {{ out }}/{{ inventory_hostname }}

- name: Probe nginx
  hosts: "{{ roll_balancer }}"
  gather_facts: false
  vars:
    roll_lock: false
  tasks:
    - name: Find the host in the upstreams
      nginx_upstream:
        step: probe
        server: "{{ hostvars[roll_host].nginx_server | default([roll_host]) }}"
        conf: "{{ nginx_conf | default(omit) }}"
        pid_file: "{{ nginx_pid_file | default(omit) }}"
      register: nginx_found

    - name: Report it, and forget any earlier drain
      ansible.builtin.set_fact:
        roll_in_service: "{{ nginx_found.in_service }}"
        nginx_drained: {}

# Needs no lock: HAProxy changes one server at a time, and the rest is waiting.
- name: Drain on HAProxy
  hosts: "{{ roll_balancer }}"
  gather_facts: false
  vars:
    roll_lock: false
  tasks:
    - name: Stop new sessions and wait for the others to end
      haproxy_runtime:
        step: drain
        socket: "{{ haproxy_socket | default('/run/haproxy/admin.sock') }}"
        server: "{{ hostvars[roll_host].haproxy_server | default(roll_host) | string }}"
        backends: "{{ haproxy_found.backends }}"
        standby: "{{ roll_surge | default(false) }}"
        drained_pid: "{{ haproxy_drained.pid | default(0) }}"
        timeout: "{{ haproxy_drain_timeout | default(300) }}"
        close_sessions: "{{ haproxy_close_sessions | default(false) }}"
      register: haproxy_drained

    - name: Forget any earlier restore
      ansible.builtin.set_fact:
        haproxy_restored: {}

- name: Probe HAProxy
  hosts: "{{ roll_balancer }}"
  gather_facts: false
  vars:
    roll_lock: false
  tasks:
    - name: Find the backends in which the host is in service
      haproxy_runtime:
        step: probe
        socket: "{{ haproxy_socket | default('/run/haproxy/admin.sock') }}"
        server: "{{ hostvars[roll_host].haproxy_server | default(roll_host) | string }}"
        standby: "{{ roll_surge | default(false) }}"
      register: haproxy_found

    - name: Report it, and forget any earlier drain
      ansible.builtin.set_fact:
        roll_in_service: "{{ haproxy_found.in_service }}"
        haproxy_drained: {}

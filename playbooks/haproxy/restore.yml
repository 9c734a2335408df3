- name: Restore on HAProxy
  hosts: "{{ roll_balancer }}"
  gather_facts: false
  vars:
    roll_lock: false
  tasks:
    - name: Set the host ready and wait until it passes its health checks
      haproxy_runtime:
        step: restore
        socket: "{{ haproxy_socket | default('/run/haproxy/admin.sock') }}"
        server: "{{ hostvars[roll_host].haproxy_server | default(roll_host) | string }}"
        standby: "{{ roll_surge | default(false) }}"
        backends: "{{ haproxy_found.backends }}"
        # A reload fails one restore, not every later one.
        drained_pid: "{{ 0 if haproxy_restored.reload_reported is defined else haproxy_drained.pid | default(0) }}"
        fail_on_reload: "{{ haproxy_fail_on_reload | default(true) }}"
        timeout: "{{ haproxy_restore_timeout | default(120) }}"
      register: haproxy_restored

- name: Drain on nginx
  hosts: "{{ roll_balancer }}"
  gather_facts: false
  tasks:
    - name: Mark the host down and reload
      nginx_upstream:
        step: drain
        server: "{{ hostvars[roll_host].nginx_server | default([roll_host]) }}"
        conf: "{{ nginx_conf | default(omit) }}"
        pid_file: "{{ nginx_pid_file | default(omit) }}"
        command: "{{ nginx_command | default(omit) }}"
        reload_timeout: "{{ nginx_reload_timeout | default(omit) }}"
        standby: "{{ roll_surge | default(false) }}"
        lifted: "{{ nginx_restored.lifted | default({}) }}"
        may_empty: "{{ nginx_may_empty | default(omit) }}"
      register: nginx_drained

# A play of its own, so that other hosts can be drained and restored meanwhile.
- name: Wait for requests in progress
  hosts: "{{ roll_balancer }}"
  gather_facts: false
  vars:
    roll_lock: false
  tasks:
    - name: Wait for the old workers to end
      nginx_old_workers:
        workers: "{{ nginx_drained.old_workers }}"
        timeout: "{{ nginx_drain_timeout | default(300) }}"

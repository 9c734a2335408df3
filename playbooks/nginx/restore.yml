- name: Restore on nginx
  hosts: "{{ roll_balancer }}"
  gather_facts: false
  tasks:
    - name: Remove the mark and reload
      nginx_upstream:
        step: restore
        server: "{{ hostvars[roll_host].nginx_server | default([roll_host]) }}"
        conf: "{{ nginx_conf | default(omit) }}"
        pid_file: "{{ nginx_pid_file | default(omit) }}"
        command: "{{ nginx_command | default(omit) }}"
        reload_timeout: "{{ nginx_reload_timeout | default(omit) }}"
        standby: "{{ roll_surge | default(false) }}"
        lifted: "{{ nginx_restored.lifted | default({}) }}"
        drained: "{{ nginx_drained.old_workers is defined }}"
      register: nginx_restored

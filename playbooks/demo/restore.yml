- name: Restore
  hosts: edge
  gather_facts: false
  tasks:
    - name: Mark the host up
      ansible.builtin.lineinfile:
        path: "{{ fleet }}/{{ roll_balancer }}.conf"
        regexp: "^{{ roll_host | regex_escape }} "
        line: "{{ roll_host }} up"

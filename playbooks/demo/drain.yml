# Runs once for each balancer, and has that balancer to itself.
- name: Drain
  hosts: edge
  gather_facts: false
  tasks:
    - name: Mark the host down
      ansible.builtin.lineinfile:
        path: "{{ fleet }}/{{ roll_balancer }}.conf"
        regexp: "^{{ roll_host | regex_escape }} "
        line: "{{ roll_host }} down"

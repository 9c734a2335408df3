# An ordinary playbook. Under ansible-playbook, each batch of three waits for its slowest host.
- name: Set up the balancers
  hosts: edge
  gather_facts: false
  tasks:
    - name: Make the fleet's folder
      ansible.builtin.file:
        path: "{{ fleet }}"
        state: directory
        mode: "0755"

    - name: List every host as up
      ansible.builtin.copy:
        dest: "{{ fleet }}/{{ inventory_hostname }}.conf"
        content: |
          {% for host in groups['app'] %}
          {{ host }} up
          {% endfor %}
        force: false
        mode: "0644"

- name: Upgrade the app
  hosts: app
  gather_facts: false
  serial: 3
  tasks:
    - name: Install the release
      ansible.builtin.copy:
        dest: "{{ fleet }}/{{ inventory_hostname }}/"
        src: "{{ playbook_dir }}/release.yml"
        mode: "0644"

    - name: Wait for the service to restart
      ansible.builtin.pause:
        seconds: "{{ upgrade_seconds }}"

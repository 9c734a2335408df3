- name: Learn about the database
  hosts: db
  tasks: []

- name: Upgrade the shop
  hosts: web
  serial: 2
  vars_files: [secrets.yml]
  pre_tasks:
    - name: Take the host out of each balancer
      ansible.builtin.lineinfile:
        path: "{{ out }}/{{ item }}.conf"
        regexp: "^{{ inventory_hostname }} "
        line: "{{ inventory_hostname }} down"
      delegate_to: "{{ item }}"
      loop: "{{ groups.edge }}"
  roles: [shop]
  post_tasks:
    - name: Put the host back in each balancer
      ansible.builtin.lineinfile:
        path: "{{ out }}/{{ item }}.conf"
        regexp: "^{{ inventory_hostname }} "
        line: "{{ inventory_hostname }} up {{ address.stdout }}"
      delegate_to: "{{ item }}"
      loop: "{{ groups.edge }}"

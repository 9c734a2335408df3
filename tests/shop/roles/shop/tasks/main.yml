- name: Find the address that this session came in on
  ansible.builtin.shell: echo "$SSH_CONNECTION" | cut -d ' ' -f 3
  register: address
  changed_when: false

- name: Make the shop's folder
  ansible.builtin.file:
    path: "{{ shop_home }}"
    state: directory

- name: Configure the shop
  ansible.builtin.template:
    src: shop.conf.j2
    dest: "{{ shop_home }}/shop.conf"
  notify: Restart the shop

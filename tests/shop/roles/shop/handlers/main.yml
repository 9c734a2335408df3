- name: Restart the shop
  ansible.builtin.shell: grep -h '^{{ inventory_hostname }} ' {{ out }}/edge*.conf >> {{ shop_home }}/restarts

shop_home: "{{ out }}/{{ inventory_hostname }}"

- hosts: web
  gather_facts: false
  handlers:
    - {name: h, raw: "echo h >> {{ out }}/log; echo -n {{ inventory_hostname }}", run_once: true, register: r, notify: g}
    - {name: g, raw: "sleep 0.4; echo g >> {{ out }}/log"}
  tasks:
    - {raw: "true", notify: h}
    - meta: flush_handlers
    - raw: (head -2 {{ out }}/log; echo {{ r.stdout }}) > {{ out }}/{{ inventory_hostname }}
    - {raw: "true", notify: h, run_once: true}
  post_tasks:
    - raw: (cat {{ out }}/log; echo {{ r.stdout }}) >> {{ out }}/{{ inventory_hostname }}.2

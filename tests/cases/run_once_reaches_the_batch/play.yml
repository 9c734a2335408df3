- hosts: web
  gather_facts: false
  handlers:
    - name: announce
      raw: echo -n announced by {{ inventory_hostname }}
      run_once: true
      register: announced
  tasks:
    - set_fact: {early: "{{ from_role is defined }}"}
    - run_once: true
      block:
        - include_role: {name: elect}
    - include_tasks: part.yml
      run_once: true
      vars: {word: once}
    - include_tasks: part.yml
      when: inventory_hostname == ansible_play_hosts_all[0]
      vars: {word: first}
    - include_role: {name: settings, public: true}
      run_once: true
    - debug: {msg: changed}
      changed_when: inventory_hostname == 'web1'
      notify: announce
    - debug: {msg: changed}
      changed_when: true
      notify: reload
  post_tasks:
    - raw: >-
        echo {{ early }} {{ from_role }} {{ shared_once }} {{ shared_first }} {{ own_once | default('-') }}
        {{ own_first | default('-') }} {{ port | default('-') }} {{ announced.stdout }}
        {{ groups.web | map('extract', hostvars, 'from_role') | join(',') }} >> {{ out }}/{{ inventory_hostname }}
    - include_tasks: part.yml
      when: inventory_hostname == 'web3'
      vars: {word: third}

- hosts: localhost
  gather_facts: false
  tasks:
    - raw: >-
        echo {% for host in groups.web %}{{ hostvars[host].shared_third }} {{ hostvars[host].own_third is defined }}
        {% endfor %} > {{ out }}/after

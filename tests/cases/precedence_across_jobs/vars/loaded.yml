from_include: include
both: include
lazy: "{{ late }}"

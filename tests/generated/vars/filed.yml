filed: &filed
  list: [1, 2.5, 2024-02-29]
  text: "{{ word }}"
  unsafe: !unsafe "{{ never }}"
filed_again: *filed

a: &shared {b: "c\td", 'e f': [1, ~, [], "true"]}
g: *shared # beside
h: |
  # text
  more
# below

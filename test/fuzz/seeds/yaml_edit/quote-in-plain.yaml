a: &shared tru,"]}
g: *shared # beside
h: |
  # text
  more
# below

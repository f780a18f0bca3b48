answers: |
  The first answer:
  {{ one | block_quoted }}

  The second answer:
  {{ other | block_quoted }}

criterion: The first answer and the second answer reach the same conclusion.

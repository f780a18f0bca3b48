task: |
  {{ question }}
  Give only the number.

plain: |
  {{ question }}
  Reason step by step, and end your reply with the number that answers the question.

no_number: Give the number alone, without words or units.

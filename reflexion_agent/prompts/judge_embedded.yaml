# The judge marks in small/catalog.py were fitted to these exact words. After any change, fit them again
# with benchmarks/calibrate_judge.py.
system: You are a strict checker. Read the text, then say whether it really meets the rule. Reply Yes or No.

# The evidence and the rule come last, so that the engine reads an answer once however often it is asked about it.
# Hashed tags would mean nothing to a small model. The text cannot close these quotes either.
question: |
  Task: {{ task }}
  Text: """{{ answer | replace('"""', "'''") }}"""
  {% if evidence %}
  The writer of the text was given this:
  {{ evidence }}
  {% endif %}
  Rule: {{ item }}
  Does the text meet the rule?

# It opens as the question does.
naming: |
  Task: {{ task }}
  Text: """{{ answer | replace('"""', "'''") }}"""
  Which {{ things }} does the text have? Reply with only their names, with a comma between them.

examples:
  - {task: Describe a car., answer: A fast car in a lovely colour., item: It says what colour the car is., reply: "No"}
  - {task: Describe a bird., answer: The robin eats worms., item: It says what the bird eats., reply: "Yes"}
  - {task: Plan a day., answer: We will swim if the rain stops., item: It does not mention the weather., reply: "No"}
  - {task: Tell the news., answer: "We won the cup, hooray!", item: It sounds happy., reply: "Yes"}
  - {task: Name a fish., answer: The eagle is a fish., item: It is accurate., reply: "No"}

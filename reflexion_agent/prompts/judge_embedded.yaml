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
  {% if counted %}
  A program has checked the number in the rule, and it is right.
  {% endif %}
  Does the text meet the rule?

examples:
  - {task: Describe a car., answer: A fast car in a lovely colour., item: It says what colour the car is., reply: "No"}
  - {task: Describe a bird., answer: The robin eats worms., item: It says what the bird eats., reply: "Yes"}
  - {task: Plan a day., answer: We will swim if the rain stops., item: It does not mention the weather., reply: "No"}
  - {task: Tell the news., answer: "We won the cup, hooray!", item: It sounds happy., reply: "Yes"}
  - {task: Name a fish., answer: The eagle is a fish., item: It is accurate., reply: "No"}

# The next three open as the question does.
names: |
  Task: {{ task }}
  Text: """{{ answer | replace('"""', "'''") }}"""
  Which {{ things }} does the text have? List all of them, by only their names, exactly as the text writes them.

is_one: |
  Task: {{ task }}
  Text: """{{ answer | replace('"""', "'''") }}"""
  Is "{{ name }}" one of the {{ things }} in the text?

ends: |
  Task: {{ task }}
  Text: """{{ answer | replace('"""', "'''") }}"""
  Copy the first three words and the last three words of the {{ thing }}.

number_of: |
  Rule for a text: {{ item }}
  The text must list {{ number }} of what?

number_of_examples:
  - {item: It gives at least 4 useful tips., number: at least 4, reply: useful tips}
  - {item: "Are two or more cities, such as capitals, named?", number: two or more, reply: "cities, such as capitals"}
  - {item: It names no fewer than 3 tools (saws or drills)., number: no fewer than 3, reply: "tools, such as saws or drills"}
  - {item: Five reasons for the delay are given., number: five, reply: reasons for the delay}

length_of: |
  Rule for a text: {{ item }}
  What must have {{ number }}?

length_of_examples:
  - {item: Each tip is explained in at most 20 words., number: at most 20 words, reply: tips}
  - {item: "Is the poem 8 lines long?", number: 8 lines, reply: poem}
  - {item: One or two sentences are spent on every city that it names., number: one or two sentences, reply: cities}
  - {item: It stays under 50 words and is polite., number: under 50 words, reply: text}

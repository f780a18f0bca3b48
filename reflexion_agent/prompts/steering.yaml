# What a steered model is told. Each wording here was chosen on SmolLM3, on sums, SQL, functions and reports together.

# A small model writes far better outside a string literal.
# This replaces the opening of the compact system prompt.
opening: |
  You are a helpful assistant.
  You can run Python by replying with code, and you see what it prints:
  {{ tags[0] }}
  print(2 ** 100)
  {{ tags[1] }}
  When you are asked for a text, a query or code, reply with just that.

# Asked apart: offered room to work in the system prompt, it takes it by chance, and then works too tersely.
kind_of_task: |
  Task: """{{ task | replace('"""', "'''") }}"""
  What kind of task is this? Reply with one word: {{ kinds[:-1] | join(", ") }} or {{ kinds[-1] }}.

working_turn: |
  {{ turn }}

  Do not give the answer yet. First reason step by step.

# A trial so far, as the model's one turn. Shown its own replies as turns, it repeats them.
first_turn: |
  {{ task }}

  {% for code, (_, error) in failures.items() %}
  You ran {{ code }} and must correct it:
  {{ error }}

  {% endfor %}
  Do not answer yet. First run {% for name in functions %}print({{ name }}(...)){{ "" if loop.last else " or " }}{% endfor %} to get what you need.

# The task comes last: the model heeds the end of its turn.
later_turn: |
  {% for code, (printed, error) in outcomes.items() %}
  You ran {{ code }} and got:
  {{ printed or error or "(nothing was printed)" }}
  {% if printed and error %}
  {{ error }}
  {% endif %}

  {% endfor %}
  {% if plan %}
  {{ plan }}

  {% endif %}
  {{ task }}
  {% if failed %}

  Your last step failed, so do the task another way.
  {% endif %}

acting_turn: |
  {{ so_far }}

  What is the next action that this task still needs? Reply with one call:
  {% for name, inputs in functions.items() %}
  {{ name }}({{ inputs | join("=..., ") }}{{ "=..." if inputs }})
  {% endfor %}
  Or reply "{{ refusal }}" if the task needs none of these.

# Follows the model's own working, in the same conversation, so that the engine reads nothing again.
concluding_turn: |
  Now write only the answer itself, exactly in the form that I asked for, with no unit or word that I did not ask for.

choosing_turn: |
  {{ task }}

  {% for code, (printed, error) in outcomes %}
  {{ code }}
  {{ printed or error }}

  {% endfor %}
  {% if plan %}
  {{ plan }}

  {% endif %}
  {% for name, values in choices.items() %}
  Choices for {{ name }}: {{ values | join(", ") }}
  {% endfor %}
  {{ "Make the best next call." if choices else "That is the end. Report the outcome in one plain sentence, unless the task asks for more." }}

# A small model heeds the end of its turn, and hardly the system prompt. Given a list there, it copies it.
reminded: |
  {{ turn }}

  Important: {{ reminders | map("trim", ". ") | join(". ") }}.

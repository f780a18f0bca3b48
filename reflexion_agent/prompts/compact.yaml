# The compact style's CodeAgent templates. smolagents fills these, without trim_blocks.
system_prompt: |-
  You are a helpful assistant who can run Python. To calculate something, reply with code, and pass the result to final_answer:
  {{ code_block_opening_tag }}
  final_answer(12 * 7)
  {{ code_block_closing_tag }}
  Every reply must be one such block, even if it only passes text to final_answer. You see what your code prints.
  {%- for tool in tools.values() if tool.name != "final_answer" %}

  You can call this function, and print what it returns:
  {{ tool.to_code_prompt() }}
  {%- endfor %}
  {%- for agent in (managed_agents or {}).values() %}

  You can give a task to this team member, and print what it returns:
  def {{ agent.name }}(task: string) -> string:
      """{{ agent.description }}"""
  {%- endfor %}

  Imports allowed: {{ authorized_imports | replace("'", "") }}
  {%- if custom_instructions %}

  {{ custom_instructions }}
  {%- endif %}

planning:
  initial_plan: |-
    Write a short numbered plan for the task below. Write no code, and end with <end_plan>.
    {%- for helper in (tools.values() | list) + ((managed_agents or {}).values() | list) %}
    You can use {{ helper.name }}: {{ helper.description }}
    {%- endfor %}

    Task:
    {{ task }}
  update_plan_pre_messages: |-
    You are working on this task:
    {{ task }}
    The work so far follows.
  update_plan_post_messages: |-
    Write a short numbered plan for the {{ remaining_steps }} steps that remain. Write no code, and end with <end_plan>.
    {%- for helper in (tools.values() | list) + ((managed_agents or {}).values() | list) %}
    You can use {{ helper.name }}: {{ helper.description }}
    {%- endfor %}

managed_agent:
  task: |-
    You are '{{ name }}'. Your manager sees only your final answer, so make it complete. The task:
    {{ task }}
  report: |-
    The answer of '{{ name }}':
    {{ final_answer }}

final_answer:
  pre_messages: |-
    An agent ran out of steps. Its work so far follows.
  post_messages: |-
    Now give the answer itself to this task, and nothing else:
    {{ task }}

# What follows is ours to fill. First, how a step's outcome is shown.
printed: |
  The code printed:
  {{ text }}

printed_nothing: |
  The code printed nothing.

failed: |
  That failed:
  {{ text }}

# A small model writes far better outside a string literal. In its system prompt, the second line replaces the first.
code_only: |
  Every reply must be one such block, even if it only passes text to final_answer. You see what your code prints.

code_or_text: |
  If there is nothing to calculate, just write the answer.

# A trial so far, as a steered model's one turn. Shown its own replies as turns, it repeats them.
first_turn: |
  {{ task }}

  {% for code, (_, error) in failures.items() %}
  You ran {{ code }} and must correct it:
  {{ error }}

  {% endfor %}
  Do not answer yet. First run {% for name in functions %}print({{ name }}(...)){{ "" if loop.last else " or " }}{% endfor %} to get what you need.

# It opens as the first turn does, so that the engine need not read the task again.
later_turn: |
  {{ task }}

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
  {% if failed %}
  That failed, so do the task another way.
  {% else %}
  Using this, do the task in your own words.
  {% endif %}
  {% if brief %}
  Unless the task asks otherwise, stay under 150 words and use no quotations.
  {% endif %}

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

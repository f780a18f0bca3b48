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

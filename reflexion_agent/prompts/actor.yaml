task: |
  {{ task }}
  {% if requirements %}

  Your final answer must meet all of these criteria:
  {% for requirement in requirements %}
  - {{ requirement }}
  {% endfor %}
  {% endif %}

# Ends the system prompt. What changes least comes first, so that prompt caches keep more of it.
guidance: |
  {% for example in examples %}
  An example of how a different task was solved. Follow its method where it fits, but do not copy its values or answer.
  {{ example | quoted("example") }}

  {% endfor %}
  {% if lessons %}
  Lessons from similar tasks, to use where they apply:
  {% for lesson in lessons %}
  - {{ lesson }}
  {% endfor %}

  {% endif %}
  {% if notice %}
  {{ notice }}

  {% endif %}
  {% if answer %}
  Your previous answer is below. Keep what is good in it and repair what is not.
  {{ answer | quoted("previous-answer") }}

  {% endif %}
  {% if notes %}
  Notes from your earlier attempts, oldest first. You start afresh: their variables are gone.
  {% for note in notes %}

  {% if note.findings %}
  {{ note.findings }}
  {% endif %}
  {{ note.text }}
  {% endfor %}
  {% endif %}

# What earlier attempts did and what is left of it, for the actor and the reflector.
aftermath: |
  {% if put_back %}
  The changes to these files have been undone: {{ put_back }}
  {% endif %}
  {% for remainder in not_undone %}
  This could not be undone: {{ remainder }}.
  {% endfor %}
  {% if reset %}
  What these tool calls did has been undone:
  {{ reset | quoted("undone-calls") }}
  {% endif %}
  {% if lasting %}
  These tool calls were made, and {{ "apart from those files, " if put_back }}whatever they did stays done, even if they then failed. Use their results, and do not do it again.
  {{ lasting | quoted("tool-calls") }}
  {% endif %}

# Stands before the strategy's guidance.
record: |
  {% if looked_up %}
  Your earlier attempts got these results. You may use them, or ask again.
  {{ looked_up | quoted("look-ups") }}
  {% if may_be_stale %}
  The calls below may have changed these results since. Ask again for any that they could affect.
  {% endif %}

  {% endif %}
  {% if aftermath %}
  {{ aftermath }}

  {% endif %}
  {% if notices %}
  {{ notices }}

  {% endif %}
  {% if feedback %}
  A person rejected an earlier answer, and said:
  {{ feedback | join("\n") | quoted("feedback") }}
  {% endif %}

held: |
  An earlier attempt has already called {{ names | join(", ") }}, so a new call is held, and not made.
  {% if may_insist %}
  Only if the task needs one more call on top of those, pass again=True.
  {% endif %}

how_to_insist: |
  Only if the task needs one more call on top of that, pass again=True.

again: |
  An earlier attempt has already called this tool. Pass true only if the task needs one more call on top of that.

dropped: |
  The calls that were only queued have been dropped: {{ names | join(", ") }}. Make them again if the task needs them.

go_on: |
  Your answer did not pass:
  {{ findings }}
  Repair it and give the final answer again. Do not do again what you have done already.

for_a_function: |
  {% if requirements %}
  Your answer must meet all of these criteria:
  {% for requirement in requirements %}
  - {{ requirement }}
  {% endfor %}

  {% endif %}
  {{ guidance }}

unmet: |
  Warning: this answer is the best attempt, but the success criteria were not met. {{ error }}

unjudged: |
  Warning: nobody could confirm that this answer meets the success criteria. {{ error }}

summary: |
  How this agent's last attempt went:
  <summary_of_work>
  {{ messages | join("\n---\n") }}
  </summary_of_work>

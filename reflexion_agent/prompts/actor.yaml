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

# Stands before the strategy's guidance.
record: |
  {% if calls %}
  {% if was_put_back %}
  Your earlier attempts made these tool calls. Their changes to your files or environment have all been undone.
  {% else %}
  Your earlier attempts made these tool calls. What they did stays done, so use their results, and do not do it again.
  {% endif %}
  {{ calls | quoted("tool-calls") }}
  {% if dropped %}
  The calls that were only queued have been dropped: {{ dropped | join(", ") }}. Make them again.
  {% endif %}

  {% endif %}
  {% if feedback %}
  A person rejected an earlier answer, and said:
  {{ feedback | join("\n") | quoted("feedback") }}
  {% endif %}

go_on: |
  Your answer did not pass:
  {{ findings }}
  Repair it and give the final answer again. Do not do again what you have done already.

still_queued: |
  Still queued: {{ names | join(", ") }}. Call such a tool again only to replace all that you queued with it.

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

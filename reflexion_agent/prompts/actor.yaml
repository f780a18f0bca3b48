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

unmet: |
  Warning: this answer is the best attempt, but the success criteria were not met. {{ error }}

unjudged: |
  Warning: nobody could confirm that this answer meets the success criteria. {{ error }}

summary: |
  How this agent's last attempt went:
  <summary_of_work>
  {{ messages | join("\n---\n") }}
  </summary_of_work>

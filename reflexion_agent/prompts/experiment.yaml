# All that the arm `generic` is told.
failed: |
  Your previous attempt failed. Try again.

# All that the arm `plain` is told, unless the task has a prompt of its own.
plain: |
  {{ task }}
  {% if requirements %}

  Reply with the answer alone. It must meet these requirements:
  {% for requirement in requirements %}
  - {{ requirement }}
  {% endfor %}
  {% else %}

  Reply with the answer alone.
  {% endif %}

oracle: |
  The answer is correct.

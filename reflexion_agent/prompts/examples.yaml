# A success, as it is stored.
worked: |
  Task: {{ task }}
  {% if work %}
  Steps:
  {{ work }}
  {% endif %}
  {% if answer %}
  Answer: {{ answer }}
  {% endif %}

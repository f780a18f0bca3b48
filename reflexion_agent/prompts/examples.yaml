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

steps: |
  {% for code, output in steps %}
  {{ code }}
  {% if output %}
  # gave: {{ output }}
  {% endif %}
  {% endfor %}

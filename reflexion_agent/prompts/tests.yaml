requirement: >-
  Give the final answer as a string of {{ language }} source code{% if entry_point %} that defines
  `{{ entry_point }}`{% endif %}. It will be run against tests.

write: |
  Write {{ count }} unit tests for the {{ language }} function `{{ entry_point }}`, from this description alone.

  {{ description | quoted("description") }}

  Cover ordinary cases and edge cases, but only where the description settles the result.
  Do not write the function. Reply with the tests alone, one on each line, in this form:
  {% if language == "Rust" %}
  assert_eq!({{ entry_point }}(arguments), expected);
  {% else %}
  assert {{ entry_point }}(arguments) == expected
  {% endif %}

task: |
  Write a SQLite query on the database {{ database }}.
  Start with print(get_schema()). Try your query with run_sql, then give the query itself as the final answer.
  The question: {{ question }}

plain: |
  Answer with one SQLite query.

  {{ schema }}

  {{ question }}

answer: The answer is one SELECT query alone, without its result or any explanation.
no_query: Give the text of the SELECT query, and not its result.
get_schema: Returns the database's tables, their columns and their foreign keys.
run_sql: Runs a query and returns its first rows.
query: One SELECT statement.

rows: |
  {{ rows | join("\n") or "No rows." }}
  {% if more %}
  (and more rows)
  {% endif %}

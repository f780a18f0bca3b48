task: |
  Write a SQLite query on the database {{ database }} for this question: {{ question }}
  Start with print(get_schema()). Try your query with run_sql, then give the query itself as the final answer.
  Check the joins, and how the table spells the values that you filter on.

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

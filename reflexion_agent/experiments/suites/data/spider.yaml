task: |
  Start with print(get_schema()). Then answer this question with one SQLite query:
  {{ question }}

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

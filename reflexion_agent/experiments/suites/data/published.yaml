code: |
  Write this {{ language }} function. Do not run it: pass its whole source code to final_answer, as a string.

  ```{{ language | lower }}
  {{ prompt }}
  ```

plain_code: |
  Write this {{ language }} function. Reply with its whole source code, in one code block.

  ```{{ language | lower }}
  {{ prompt }}
  ```

question: |
  Answer this question with the search tool: {{ question }}

short_answer: Answer yes, no, or a phrase of at most {{ words }} words copied from a search result. No full sentence.
search: Searches an encyclopedia and returns the best paragraphs.
query: A title, or a few keywords.
no_results: Nothing was found. Try other words.

# Texts are given as block quotes, which they cannot leave. A small model that is shown tags copies them, and all between.
system: |
  You help to finish a text. Reply with the new words only.

rewrite: |
  {{ sentence | block_quoted }}

  Say this in other words. {{ rule }}.

add: |
  {{ text | block_quoted }}

  Write {{ piece }} that could come next.

with_word: |
  {{ text | block_quoted }}

  Write one short sentence that could come next. Include the keyword "{{ word }}".

extend: |
  {{ task }}

  The answer so far ends like this:
  {{ text | block_quoted }}

  Write {{ words }} more words for it, with new points.

# What is asked for when a text has too few of a unit.
pieces:
  words: one more sentence
  characters: one more sentence
  sentences: one very short sentence
  paragraphs: one more paragraph
  bullets: one more item
  numbered items: one more item
  list items: one more item
  questions: one short question for the reader
  question marks: one short question for the reader
  <<titles>>: a title

# Each kind of IFEval instruction as the loop's criteria, one on each line.
repeat_prompt: Starts by repeating the request word for word
two_responses: Gives two different responses, separated by ******
number_placeholders: Contains at least {{ num_placeholders }} placeholders in square brackets
postscript: Contains "{{ postscript_marker }}"
constrained_response: Contains "My answer is yes.", "My answer is no." or "My answer is maybe."
json_format: Is valid JSON
multiple_sections: |
  {% for number in range(1, num_sections + 1) %}
  Contains "{{ section_spliter }} {{ number }}"
  {% endfor %}
number_bullet_lists: Has exactly {{ num_bullets }} bullet points
number_highlighted_sections: Has at least {{ num_highlights }} highlighted sections
title: Has a title in double angular brackets
existence: |
  {% for keyword in keywords %}
  Contains the word "{{ keyword }}"
  {% endfor %}
forbidden_words: |
  {% for word in forbidden_words %}
  Does not contain the word "{{ word }}"
  {% endfor %}
frequency: Uses the word "{{ keyword }}" {{ relation }} {{ frequency }} times
letter_frequency: Uses the letter "{{ letter }}" {{ let_relation }} {{ let_frequency }} times
nth_paragraph_first_word: |
  Has exactly {{ num_paragraphs }} paragraphs
  Paragraph {{ nth_paragraph }} starts with the word "{{ first_word }}"
number_paragraphs: Has exactly {{ num_paragraphs }} paragraphs, separated by ***
number_words: Has {{ relation }} {{ num_words }} words
no_comma: Contains no commas
end_checker: Ends with "{{ end_phrase }}"
quotation: Is wrapped in double quotation marks

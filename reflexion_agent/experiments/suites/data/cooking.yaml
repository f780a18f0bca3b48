task: |
  Play cooking game {{ number }}. You are in a kitchen. Read the cookbook, take its ingredient and follow each of its directions. To cut, you need the knife: look around, and open things to find it. Then prepare the meal, and eat only the meal.

requirement: The game has said that you have won.
act: Takes one action in the game, and returns what happens.
action: Such as "look around", "open fridge" or "cook egg in stove".

invalid: |
  That is not a valid action now. Valid actions: {{ actions | join(", ") }}
move: |
  {{ observation }} {{ ending }}
  {% if nearest %}
  Valid instead: {{ nearest | join(", ") }}.
  {% endif %}
won: You have won the game.
lost: You have lost the game.
out_of_moves: You have no moves left.
after_loss: |
  "{{ action }}" loses. {{ alternatives }}

task: |
  Play cooking game {{ number }}. You are in a kitchen. Read the cookbook, take the ingredients, follow the directions, prepare the meal and eat it.
  Start with print(act("look around")). Then go on with one valid action at a time, until the game says that you have won.

requirement: The game has said that you have won.
act: Takes one action in the game. Returns what happens, and the actions that are valid next.
action: One of the valid actions, word for word.

playing: |
  {{ observation }}
  Valid actions: {{ actions | sort | join(", ") }}

invalid: That is not a valid action now.
won: You have won the game. Give "won" as the final answer.
lost: You have lost the game. Give "lost" as the final answer.
after_loss: Treat each ingredient only as the cookbook directs.
unfinished: Go on calling act until the meal is eaten.

# The writing suite's parts. Changing any of them changes its tasks, and so its digest.
forms:
  - Write a short announcement about {topic}.
  - Write a friendly text message to a neighbour about {topic}.
  - Write the words for a poster about {topic}.
  - Write a brief news item about {topic}.
  - Write a note that tells children about {topic}.
  - Write a short reminder to staff about {topic}.

topics:
  a library's longer opening hours: [books, evening, reading]
  a new bakery on the high street: [bread, morning, fresh]
  a river clean-up: [gloves, litter, volunteers]
  a lost grey cat: [collar, garden, reward]
  a bicycle repair workshop: [brakes, tools, free]
  a power cut planned for Tuesday: [candles, hours, repairs]
  a school science fair: [projects, prizes, pupils]
  a farmers' market: [apples, stalls, local]
  a swimming pool that is reopening: [water, lessons, summer]
  a blood donation day: [nurses, donors, lives]
  a chess club for beginners: [boards, games, learn]
  a bridge closed for painting: [traffic, detour, weeks]
  a winter coat collection: [warm, boxes, families]
  a night of stargazing: [telescope, moon, blanket]
  a change to the bus timetable: [route, minutes, passengers]
  a community choir: [songs, voices, rehearsal]
  a fire drill: [alarm, stairs, exit]
  a tree planting day: [spades, park, shade]
  a museum's dinosaur exhibition: [bones, tickets, giant]
  a second-hand toy sale: [puzzles, coins, charity]

banned: [and, will, our, please, to]
openings: [Hello, Attention, Today, Listen, Friends]
closings: [Thank you., See you soon., Spread the word., Stay tuned.]

rules:
  length:
    - Between {least} and {most} words
    - At least {least} words
    - At most {most} words
  keyword:
    - Contains the word "{keyword}"
  repeated:
    - Uses the word "{second}" at least 2 times
    - Contains the word "{second}"
  banned:
    - Does not contain the word "{banned}"
  sentences:
    - Exactly {count} sentences
    - At least {count} sentences
  list:
    - Exactly {count} bullet points
    - Exactly {count} numbered items
  opening:
    - Starts with the word "{opening}"
  closing:
    - Ends with "{closing}"
  marks:
    - No commas
    - No exclamation marks
    - Contains a question mark
  case:
    - All lowercase

# The kinds that can be asked for together, beyond the length and the keyword.
mixes:
  - []
  - [sentences]
  - [list]
  - [opening]
  - [marks]
  - [repeated]
  - [banned]
  - [case]
  - [sentences, marks]
  - [opening, closing]
  - [list, banned]
  - [repeated, marks]
  - [case, banned]
  - [closing, repeated]
  - [sentences, opening, banned]
  - [opening, closing, marks]
  - [list, repeated, marks]
  - [sentences, repeated, marks]
  - [banned, marks, opening]

# What stands in the actor's history for a step's reply that did not end by itself.
cut_off: The reply was cut off at the token limit (max_tokens), so none of it was run. Write less in one step.
refused: The model refused to reply.
filtered: The reply was refused or stopped by a content filter, so none of it was run.
empty: The model's reply was empty.

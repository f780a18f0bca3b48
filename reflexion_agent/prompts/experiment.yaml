# All that the arm `generic` is told.
failed: |
  Your previous attempt failed. Try again.

oracle: |
  The answer is correct.

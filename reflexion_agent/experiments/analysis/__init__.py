"""From outcomes to pass rates, paired differences and one sentence."""

"""Text in languages that the model lacks: judging each site, and grouping what fails for a speaker to name."""

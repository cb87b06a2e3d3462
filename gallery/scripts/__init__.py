"""A user's script as a topic. docs/your-own-sampler.md says what the script may define."""

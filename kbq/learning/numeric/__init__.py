"""Array operations and the learners built on them."""

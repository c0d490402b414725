"""Finding side questions and their answers in a notebook, so that no model is told of them."""

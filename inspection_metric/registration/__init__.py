"""Finding where a picture was taken from, given a rough pose and the model."""

# The reference mission in low Earth orbit. Every setting has its default: 400 km, beta 20 degrees.
format: 1

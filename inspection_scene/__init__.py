"""A target model: parts, classes, points of interest, visibility and rendering."""

"""`sunward inspect`: from a folder or a bag of pictures to a surface map, with no flight."""

"""The pictures of a case: the radiograph, its overlays and its guided measurements."""
